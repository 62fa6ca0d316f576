# U-Net, five levels from 64 channels.
_base_ = ["../fgos/fgos_deepcrack.py"]

model = dict(
    backbone=dict(_delete_=True, type="UNet", base_channels=64, norm_cfg=dict(type="BN")),
    neck=None,
    decode_head=dict(
        _delete_=True,
        type="FCNHead",
        in_channels=64,
        in_index=4,
        channels=64,
        num_convs=1,
        concat_input=False,
        norm_cfg=dict(type="BN"),
        num_classes=2,
        out_channels=1,
        threshold=0.5,
        loss_decode=dict(type="PerImageBCEDiceLoss"),
    ),
)
