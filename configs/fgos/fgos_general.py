# The general model that ships in the package: real cracks, generated ones and hard negatives.
# tools/evaluate_general.py scores it on every set.
_base_ = "./fgos_plus_small_deepcrack.py"

custom_imports = dict(imports=["mmseg_fgos", "mmseg_fgos.datasets.general"])

crop = 192
description = dict(licence="non-commercial", tile=crop, threshold=0.3)  # for fgos predict
model = dict(
    decode_head=dict(
        loss_decode=[
            # Pooled Dice weighs false alarms on crack-free crops; Dice by image weighs hairlines.
            dict(type="BCEDiceLoss", dice_weight=0.6),
            dict(type="PerImageBCEDiceLoss", bce_weight=0.0, dice_weight=0.5),
        ]
    ),
)

native = dict(type="ResizeForTest", input_size=None, score_size=None)
val_pipeline = [dict(type="LoadPhoto"), dict(type="LoadMask"), native, dict(type="PackSegInputs")]
test_pipeline = [dict(type="LoadPhoto"), native, dict(type="PackSegInputs")]
train_pipeline = [dict(type="PackSegInputs")]
tta_pipeline = [*val_pipeline[:-1], _base_.tta_pipeline[-1]]

train_dataloader = dict(
    _delete_=True,
    batch_size=8,
    num_workers=0,  # with workers, set persistent_workers: they keep pools of generated surfaces
    sampler=dict(type="DefaultSampler", shuffle=False),
    collate_fn=dict(type="block_collate"),
    dataset=dict(
        type="GeneralCrackDataset", data_root=None, length=1600, size=crop, pipeline=train_pipeline
    ),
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

train_cfg = dict(max_epochs=60, val_interval=15)
# Averaging the buffers too steadies the norms, whose statistics follow the last few batches.
custom_hooks = [dict(type="EMAHook", momentum=0.03, interval=4, update_buffers=True)]
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=1, convert_to_iter_based=True),
    dict(type="CosineAnnealingLR", eta_min=0.0, begin=1, convert_to_iter_based=True),
]
