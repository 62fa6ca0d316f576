# DeepLabV3+ on ResNet-50 at output stride 8.
_base_ = ["../fgos/fgos_deepcrack.py"]

model = dict(
    backbone=dict(
        _delete_=True,
        type="ResNetV1c",
        depth=50,
        dilations=(1, 1, 2, 4),
        strides=(1, 2, 1, 1),
        contract_dilation=True,
        norm_cfg=dict(type="BN"),
    ),
    neck=None,
    decode_head=dict(
        _delete_=True,
        type="DepthwiseSeparableASPPHead",
        in_channels=2048,
        in_index=3,
        channels=512,
        dilations=(1, 12, 24, 36),
        c1_in_channels=256,
        c1_channels=48,
        norm_cfg=dict(type="BN"),
        num_classes=2,
        out_channels=1,
        threshold=0.5,
        loss_decode=dict(type="PerImageBCEDiceLoss"),
    ),
)
