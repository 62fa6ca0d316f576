# FGOS-Net+ on your own folders. The other fgos_plus configs change only the data.
_base_ = [
    "../_base_/models/fgos_plus.py",
    "../_base_/datasets/folder.py",
    "../_base_/schedule_plus.py",
    "../_base_/default_runtime.py",
]

train_pipeline = [
    dict(type="LoadPhoto"),
    dict(type="LoadMask"),
    dict(type="CrackAugment", scale_range=(0.7, 1.4), quarter_turns=True, gamma_range=(0.4, 2.5)),
    dict(type="PackSegInputs"),
]
train_dataloader = dict(batch_size=8, dataset=dict(pipeline=train_pipeline))
