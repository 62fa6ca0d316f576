_base_ = "./fgos.py"

model = dict(
    backbone=dict(
        _delete_=True, type="FGOSUNet", widths=(16, 32, 64, 96, 128), fgos_strides=(8, 16)
    ),
    neck=None,
    decode_head=dict(
        type="FGOSUHead",
        in_channels=16,
        channels=16,
        loss_decode=[
            dict(type="BCEDiceLoss", bce_weight=2.0),
            dict(type="SkeletonRecallLoss", loss_weight=0.5),
        ],
    ),
)
