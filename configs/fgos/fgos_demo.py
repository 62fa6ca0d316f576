# `fgos demo`: FGOS-U on generated cracks, in about two minutes on two CPU cores.
# A narrow network and small crops buy enough steps in that time.
_base_ = "./fgos_u_folder.py"

model = dict(backbone=dict(widths=(16, 24, 32, 48), fgos_strides=(8,)))

train_pipeline = [
    dict(type="LoadPhoto"),
    dict(type="LoadMask"),
    dict(type="CrackAugment", size=(128, 128), crop=True, quarter_turns=True, rotate=0.0),
    dict(type="PackSegInputs"),
]
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
train_cfg = dict(max_iters=1000)
optim_wrapper = dict(optimizer=dict(lr=1e-2))
