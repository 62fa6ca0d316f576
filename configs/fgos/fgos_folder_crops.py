# FGOS-Net on your own folder at native resolution: random crops, then whole photographs.
_base_ = [
    "../_base_/models/fgos.py",
    "../_base_/datasets/folder_crops.py",
    "../_base_/schedule.py",
    "../_base_/default_runtime.py",
]
