# Lets MMSegmentation's own scripts find this package's components.
custom_imports = dict(imports=["mmseg_fgos"])
default_scope = "mmseg"

randomness = dict(seed=0)
env_cfg = dict(cudnn_benchmark=True, dist_cfg=dict(backend="nccl"))

default_hooks = dict(
    runtime_info=dict(type="FiniteLossHook"),
    checkpoint=dict(type="AtomicCheckpointHook", interval=1, save_best="mIoU"),
    logger=dict(type="LoggerHook", interval=50, ignore_last=False),
    progress=dict(type="ProgressHook"),
    seed=dict(type="EpochSeedHook"),
    sync_buffers=dict(type="EMASyncBuffersHook"),
    visualization=dict(type="PictureHook"),
)
log_processor = dict(by_epoch=True, window_size=5)
visualizer = dict(
    type="SegLocalVisualizer", name="visualizer", vis_backends=[dict(type="LocalVisBackend")]
)

val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")
# Skeletons take most of the scoring time, and choosing a checkpoint does not need them.
val_evaluator = dict(type="CrackScores", topology=False)
test_evaluator = dict(type="CrackScores")
tta_model = dict(type="CrackTTAModel")

load_from = None
resume = False
