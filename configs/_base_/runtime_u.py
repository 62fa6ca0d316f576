# Validation weights every source photograph equally, and chooses the threshold for `fgos predict`.
_base_ = "./default_runtime.py"

val_evaluator = dict(by_source=True)
default_hooks = dict(checkpoint=dict(save_best="SourceIoU"))
