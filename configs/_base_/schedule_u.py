train_cfg = dict(type="StepTrainLoop", max_iters=4000)
optim_wrapper = dict(
    type="OptimWrapper",
    constructor="RoleConstructor",
    optimizer=dict(type="MuonAdamW", lr=4e-3, weight_decay=0.03, fused=True),
)
# With no `end`, it spans however many steps are run.
param_scheduler = [dict(type="TrapezoidLR", warmup=60, hold=0.5, by_epoch=False)]
custom_hooks = [
    dict(type="CrackPriorHook"),
    # Averaging the buffers too steadies the norms, whose statistics follow the last few batches.
    # Annealing keeps the initial weights out of a short run's average.
    dict(
        type="EMAHook",
        ema_type="MomentumAnnealingEMA",
        gamma=20,
        momentum=0.05,
        interval=4,
        update_buffers=True,
    ),
]
