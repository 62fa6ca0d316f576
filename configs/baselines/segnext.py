# SegNeXt-T. Its head draws random bases for every image, so predictions vary a little.
_base_ = ["../fgos/fgos_deepcrack.py"]

model = dict(
    backbone=dict(
        _delete_=True,
        type="MSCAN",
        embed_dims=[32, 64, 160, 256],
        mlp_ratios=[8, 8, 4, 4],
        depths=[3, 3, 5, 2],
        drop_path_rate=0.1,
        norm_cfg=dict(type="BN"),
    ),
    neck=None,
    decode_head=dict(
        _delete_=True,
        type="LightHamHead",
        in_channels=[64, 160, 256],
        in_index=[1, 2, 3],
        channels=256,
        ham_channels=256,
        ham_kwargs=dict(MD_R=16, train_steps=6, eval_steps=7, inv_t=100),
        norm_cfg=dict(type="GN", num_groups=32),
        num_classes=2,
        out_channels=1,
        threshold=0.5,
        loss_decode=dict(type="PerImageBCEDiceLoss"),
    ),
)
