# FGOS-Net on DeepCrack, with the paper's recipe.
_base_ = [
    "../_base_/models/fgos.py",
    "../_base_/datasets/deepcrack.py",
    "../_base_/schedule.py",
    "../_base_/default_runtime.py",
]
