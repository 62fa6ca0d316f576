# FGOS-Net at the paper's size on CrackMap, with the paper's recipe.
_base_ = [
    "../_base_/models/fgos_large.py",
    "../_base_/datasets/crackmap.py",
    "../_base_/schedule.py",
    "../_base_/default_runtime.py",
]
