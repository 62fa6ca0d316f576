# SegFormer-B0.
_base_ = ["../fgos/fgos_deepcrack.py"]

model = dict(
    backbone=dict(
        _delete_=True,
        type="MixVisionTransformer",
        embed_dims=32,
        num_layers=[2, 2, 2, 2],
        num_heads=[1, 2, 5, 8],
        drop_path_rate=0.1,
    ),
    neck=None,
    decode_head=dict(
        _delete_=True,
        type="SegformerHead",
        in_channels=[32, 64, 160, 256],
        in_index=[0, 1, 2, 3],
        channels=256,
        norm_cfg=dict(type="BN"),
        num_classes=2,
        out_channels=1,
        threshold=0.5,
        loss_decode=dict(type="PerImageBCEDiceLoss"),
    ),
)
