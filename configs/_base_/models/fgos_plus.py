# FGOS-Net with a head that decides every input pixel, helped by a skip from the stem.
_base_ = "./fgos.py"

model = dict(
    backbone=dict(out_stem=True),
    decode_head=dict(
        skip_channels=16,
        loss_decode=[
            dict(type="PerImageBCEDiceLoss"),
            dict(type="SoftClDiceLoss", loss_weight=0.3),
        ],
    ),
)
