# The general model that ships in the package: real cracks, generated ones and hard negatives.
# tools/evaluate_general.py scores it on every set.
_base_ = "./fgos_plus_deepcrack.py"

custom_imports = dict(imports=["mmseg_fgos", "mmseg_fgos.datasets.general"])

native = dict(type="ResizeForTest", input_size=None, score_size=None)
val_pipeline = [dict(type="LoadPhoto"), dict(type="LoadMask"), native, dict(type="PackSegInputs")]
test_pipeline = [dict(type="LoadPhoto"), native, dict(type="PackSegInputs")]
train_pipeline = [dict(type="PackSegInputs")]

train_dataloader = dict(
    _delete_=True,
    batch_size=32,
    num_workers=8,
    persistent_workers=True,  # they keep their pools of generated surfaces
    sampler=dict(type="DefaultSampler", shuffle=False),
    collate_fn=dict(type="block_collate"),
    dataset=dict(type="GeneralCrackDataset", data_root=None, length=16000, pipeline=train_pipeline),
)
val_dataloader = dict(
    dataset=dict(
        _delete_=True,
        type="ConcatDataset",
        datasets=[
            dict(type="DeepCrackDataset", data_root=None, split="val", pipeline=val_pipeline),
            dict(type="CrackMapDataset", data_root=None, split="val", pipeline=val_pipeline),
        ],
    )
)
test_dataloader = dict(dataset=dict(pipeline=val_pipeline))

train_cfg = dict(max_epochs=30, val_interval=3)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=1, convert_to_iter_based=True),
    dict(type="CosineAnnealingLR", eta_min=0.0, begin=1, convert_to_iter_based=True),
]
