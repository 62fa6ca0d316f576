# FGOS-Net on CrackMap, with the paper's recipe.
_base_ = [
    "../_base_/models/fgos.py",
    "../_base_/datasets/crackmap.py",
    "../_base_/schedule.py",
    "../_base_/default_runtime.py",
]
