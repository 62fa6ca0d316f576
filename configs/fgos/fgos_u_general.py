# The default weights: every labelled set, sound surfaces and generated scenes. Nothing is
# validated on the way: the last averaged weights stand, and tools/evaluate_general.py scores them.
_base_ = [
    "../_base_/models/fgos_u.py",
    "../_base_/schedule_u.py",
    "../_base_/default_runtime.py",
]

custom_imports = dict(imports=["mmseg_fgos", "mmseg_fgos.datasets.surface_mix"])

# For fgos predict. At a quarter of the size, a gap too wide for the network looks like a crack.
description = dict(
    licence="non-commercial",
    tile=320,
    threshold=0.6,
    scales=[1.0, 0.25],
    reduced_min_width_px=7,
    join_px=32,
    second_opinion="general",
)
model = dict(
    backbone=dict(fgos_strides=()),
    decode_head=dict(loss_decode=[dict(type="MixedLabelLoss")]),
)

# 40 epochs of 500 steps, each of two sheets of four crops.
train_cfg = dict(_delete_=True, type="EpochBasedTrainLoop", max_epochs=40)
train_dataloader = dict(
    batch_size=2,
    num_workers=0,  # with workers, set persistent_workers: they keep pools of generated surfaces
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(
        type="SurfaceMixDataset",
        shares={
            "DeepCrack": 0.15,
            "CrackMap": 0.06,
            "Crack500-whole-256": 0.03,
            "ConfinedMasonry": 0.05,
            "Ceramic": 0.03,
            "UAV75": 0.04,
            "Masonry": 0.07,
            "CrackSight": 0.05,
            "Motorway": 0.04,
            "RoboflowCracks": 0.09,
            "no-cracks/brickwork": 0.06,
            "no-cracks/grooved-brick": 0.02,
            "no-cracks/facades": 0.04,
            "no-cracks/textures": 0.05,
        },
        data_root=None,
        length=1000,
        size=160,
        pipeline=[dict(type="PackSegInputs")],
    ),
)
optim_wrapper = dict(optimizer=dict(lr=3e-3))
val_cfg = val_evaluator = test_cfg = test_evaluator = None
