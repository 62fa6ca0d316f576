# FGOS-Net+ on your own folder at native resolution: random crops, then whole photographs.
_base_ = [
    "../_base_/models/fgos_plus.py",
    "../_base_/datasets/folder_crops.py",
    "../_base_/schedule_plus.py",
    "../_base_/default_runtime.py",
]

train_pipeline = [
    dict(type="LoadPhoto"),
    dict(type="LoadMask"),
    dict(type="CrackAugment", crop=True, scale_range=(0.7, 1.4), quarter_turns=True, rotate=45),
    dict(type="PackSegInputs"),
]
train_dataloader = dict(batch_size=8, dataset=dict(pipeline=train_pipeline))
