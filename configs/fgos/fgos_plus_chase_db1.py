# FGOS-Net+ on CHASE_DB1, in crops at the retinas' own resolution.
_base_ = [
    "../_base_/models/fgos_plus.py",
    "../_base_/datasets/chase_db1.py",
    "../_base_/schedule_plus.py",
    "../_base_/default_runtime.py",
]

train_pipeline = [
    dict(type="LoadPhoto"),
    dict(type="LoadMask"),
    dict(type="CrackAugment", crop=True, scale_range=(0.7, 1.4), quarter_turns=True, rotate=45),
    dict(type="PackSegInputs"),
]
# A retina holds about 16 crops, so an epoch draws that many from each.
train_dataloader = dict(
    batch_size=8,
    dataset=dict(
        _delete_=True,
        type="RepeatDataset",
        times=16,
        dataset=dict(type="ChaseVesselDataset", split="train", pipeline=train_pipeline),
    ),
)
model = dict(test_cfg=dict(mode="slide", crop_size=(256, 256), stride=(192, 192)))
