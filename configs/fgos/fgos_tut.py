# FGOS-Net on TUT, with the paper's recipe.
_base_ = [
    "../_base_/models/fgos.py",
    "../_base_/datasets/tut.py",
    "../_base_/schedule.py",
    "../_base_/default_runtime.py",
]
