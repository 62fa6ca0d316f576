# The network of format1.pth: the packaged config, shrunk. Its data is given by the test.
_base_ = "../../../../configs/fgos/fgos_folder.py"

model = dict(
    backbone=dict(widths=(8, 8, 8, 8), depths=(1, 0, 0, 0)),
    neck=dict(in_channels=(8, 8, 8, 8), out_channels=8),
    decode_head=dict(in_channels=8, channels=8),
)
train_cfg = dict(max_epochs=1)
optim_wrapper = dict(optimizer=dict(lr=3e-2))
