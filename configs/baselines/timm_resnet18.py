# A pretrained timm encoder under FGOS-Net's neck and head. It needs the timm extra.
_base_ = "../fgos/fgos_deepcrack.py"

model = dict(
    backbone=dict(
        _delete_=True,
        type="TIMMBackbone",
        model_name="resnet18.a1_in1k",
        pretrained=True,
        out_indices=(1, 2, 3, 4),  # the maps at strides 4 to 32
    ),
    neck=dict(in_channels=(64, 128, 256, 512)),
)
