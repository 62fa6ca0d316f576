# FGOS-Net at the paper's size on TUT, with the paper's recipe.
_base_ = [
    "../_base_/models/fgos_large.py",
    "../_base_/datasets/tut.py",
    "../_base_/schedule.py",
    "../_base_/default_runtime.py",
]
