train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=100, val_interval=5)
optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="MuonAdamW", lr=3e-3, weight_decay=0.05, fused=True),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=5, convert_to_iter_based=True),
    dict(type="CosineAnnealingLR", eta_min=0.0, begin=5, convert_to_iter_based=True),
]
