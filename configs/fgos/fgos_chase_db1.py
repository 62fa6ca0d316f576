# FGOS-Net on CHASE_DB1, with the paper's recipe.
_base_ = [
    "../_base_/models/fgos.py",
    "../_base_/datasets/chase_db1.py",
    "../_base_/schedule.py",
    "../_base_/default_runtime.py",
]
