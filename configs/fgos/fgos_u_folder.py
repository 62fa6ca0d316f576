# FGOS-U on your own folders. The other fgos_u configs change the data and the smoothing.
_base_ = [
    "../_base_/models/fgos_u.py",
    "../_base_/datasets/folder.py",
    "../_base_/schedule_u.py",
    "../_base_/runtime_u.py",
]

# More than this breaks hairlines. Wide labels gain from up to 2: choose on validation.
model = dict(decode_head=dict(smoothing=0.7))

train_pipeline = [
    dict(type="LoadPhoto"),
    dict(type="LoadMask"),
    dict(
        type="CrackAugment",
        scale_range=(0.8, 1.55),
        quarter_turns=True,
        rotate=0,
        gamma_range=(0.5, 2.0),
    ),
    dict(type="PackSegInputs"),
]
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
