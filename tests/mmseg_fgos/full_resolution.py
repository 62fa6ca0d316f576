# FGOS-Net with the options that released checkpoints use and no packaged config does.
_base_ = "fgos_deepcrack"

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
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=5, convert_to_iter_based=True),
    dict(type="CosineAnnealingLR", eta_min=0.0, begin=5, convert_to_iter_based=True),
]
