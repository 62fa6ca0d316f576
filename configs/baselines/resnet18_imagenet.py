# UPerNet on an ImageNet-pretrained ResNet-18, whose weights are fetched when training starts.
_base_ = ["../fgos/fgos_deepcrack.py"]
custom_imports = dict(imports=["mmseg_fgos", "mmseg_fgos.models.pretrained"])

model = dict(
    # The statistics that the weights were trained with.
    data_preprocessor=dict(mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375]),
    backbone=dict(
        _delete_=True,
        type="ResNet",
        depth=18,
        norm_cfg=dict(type="BN"),
        init_cfg=dict(type="HubWeights", name="timm/resnet18.a1_in1k"),
    ),
    neck=None,
    decode_head=dict(
        _delete_=True,
        type="UPerHead",
        in_channels=[64, 128, 256, 512],
        in_index=[0, 1, 2, 3],
        channels=64,
        norm_cfg=dict(type="BN"),
        num_classes=2,
        out_channels=1,
        threshold=0.5,
        loss_decode=dict(type="PerImageBCEDiceLoss"),
    ),
)
