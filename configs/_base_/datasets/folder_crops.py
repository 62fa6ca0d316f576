# Your own folder, never resized: train on random crops, score whole photographs.
_base_ = "./folder.py"

train_pipeline = [
    dict(type="LoadPhoto"),
    dict(type="LoadMask"),
    dict(type="CrackAugment", size=(256, 256), crop=True, gamma_range=(0.4, 2.5)),
    dict(type="PackSegInputs"),
]
val_pipeline = [
    dict(type="LoadPhoto"),
    dict(type="LoadMask"),
    dict(type="ResizeForTest", input_size=None, score_size=None),
    dict(type="PackSegInputs"),
]
test_pipeline = [val_pipeline[0], *val_pipeline[2:]]
tta_pipeline = [*val_pipeline[:-1], _base_.tta_pipeline[-1]]

train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(pipeline=val_pipeline))
test_dataloader = dict(dataset=dict(pipeline=val_pipeline))
