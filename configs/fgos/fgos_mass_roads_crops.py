# FGOS-Net on Massachusetts Roads at native resolution: random crops, then sliding windows.
_base_ = "./fgos_mass_roads.py"

model = dict(test_cfg=dict(mode="slide", crop_size=(512, 512), stride=(384, 384)))

train_pipeline = [
    dict(type="LoadPhoto"),
    dict(type="LoadMask"),
    dict(type="CrackAugment", size=(512, 512), crop=True),
    dict(type="PackSegInputs"),
]
val_pipeline = [
    dict(type="LoadPhoto"),
    dict(type="LoadMask"),
    dict(type="ResizeForTest", input_size=None, score_size=None),
    dict(type="PackSegInputs"),
]
test_pipeline = [step for step in val_pipeline if step["type"] != "LoadMask"]
tta_pipeline = [*val_pipeline[:-1], _base_.tta_pipeline[-1]]

train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(pipeline=val_pipeline))
test_dataloader = dict(dataset=dict(pipeline=val_pipeline))
