# The paper's schedule. It gives no weight decay, so this is AdamW's default.
train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=100, val_interval=1)
optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="AdamW", lr=1e-4, weight_decay=0.01, fused=True),
)
# With no `end`, the cosine spans however many epochs are run.
param_scheduler = [dict(type="CosineAnnealingLR", eta_min=0.0, convert_to_iter_based=True)]
