# FGOS-Net on Crack500, with the paper's recipe.
_base_ = [
    "../_base_/models/fgos.py",
    "../_base_/datasets/crack500.py",
    "../_base_/schedule.py",
    "../_base_/default_runtime.py",
]
