# FGOS-Net grown to the paper's budget of 6.26 M parameters and 7.87 GFLOPs at 256×256.
_base_ = "./fgos.py"

widths = (64, 128, 192, 256)
model = dict(
    backbone=dict(widths=widths, depths=(2, 4, 5, 3), stem_stride=2, residual_stages=0),
    neck=dict(in_channels=widths, out_channels=104),
    decode_head=dict(in_channels=104, channels=104),
)
