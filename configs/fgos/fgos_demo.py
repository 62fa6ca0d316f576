# `fgos demo`: FGOS-Net+ on generated cracks, in about two minutes on two CPU cores.
# A narrow, shallow network and small crops buy enough steps in that time.
_base_ = "./fgos_plus_folder.py"

widths = (16, 32, 48, 64)
model = dict(
    backbone=dict(widths=widths, depths=(1, 1, 1, 1)),
    neck=dict(in_channels=widths, out_channels=32),
    decode_head=dict(
        in_channels=32, channels=32, skip_channels=8, loss_decode=[dict(type="BCEDiceLoss")]
    ),
)

train_pipeline = [
    dict(type="LoadPhoto"),
    dict(type="LoadMask"),
    dict(type="CrackAugment", size=(128, 128), crop=True, quarter_turns=True, rotate=0.0),
    dict(type="PackSegInputs"),
]
train_dataloader = dict(batch_size=4, dataset=dict(pipeline=train_pipeline))
train_cfg = dict(max_epochs=10, val_interval=2)
optim_wrapper = dict(optimizer=dict(lr=4e-3))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=1, convert_to_iter_based=True),
    dict(type="CosineAnnealingLR", eta_min=0.0, begin=1, convert_to_iter_based=True),
]
