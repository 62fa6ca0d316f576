# FGOS-U on your own folders. The other fgos_u configs change only the data.
_base_ = [
    "../_base_/models/fgos_u.py",
    "../_base_/datasets/folder.py",
    "../_base_/schedule_u.py",
    "../_base_/runtime_u.py",
]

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
