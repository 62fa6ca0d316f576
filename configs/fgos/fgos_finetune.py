# `fgos train --data DIR --from-weights`. The network and the size of the crops are taken from
# the weights, in place of those here.
_base_ = [
    "../_base_/models/fgos_u.py",
    "../_base_/datasets/folder_crops.py",
    "../_base_/default_runtime.py",
]

train_pipeline = [
    dict(type="LoadPhoto"),
    dict(type="LoadMask"),
    dict(type="FocusCrop", reduced_share=0.15),
    dict(
        type="CrackAugment",
        size=(256, 256),
        crop=True,
        scale_range=(0.7, 1.4),
        quarter_turns=True,
        gamma_range=(0.4, 2.5),
    ),
    dict(type="PackSegInputs"),
]
train_dataloader = dict(batch_size=4, dataset=dict(pipeline=train_pipeline))
# The command scores the model before and after, in tiles, as `fgos predict` runs it.
val_dataloader = val_cfg = val_evaluator = None

# Short and slow, with no weight decay and fixed norms, so that other surfaces are not forgotten.
train_cfg = dict(type="StepTrainLoop", max_iters=400)
optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="AdamW", lr=2e-4, weight_decay=0.0, fused=True),
    clip_grad=dict(max_norm=5.0),
)
# Without a warm-up, Adam's first step moves every weight by the full rate.
param_scheduler = [dict(type="TrapezoidLR", warmup=40, hold=0.3, by_epoch=False)]
custom_hooks = [dict(type="FrozenNormHook")]
