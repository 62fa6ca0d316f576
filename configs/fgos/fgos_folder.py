# FGOS-Net on your own folder (--data DIR), with the paper's recipe.
_base_ = [
    "../_base_/models/fgos.py",
    "../_base_/datasets/folder.py",
    "../_base_/schedule.py",
    "../_base_/default_runtime.py",
]
