# FGOS-Net+ for speed: one block a stage, and convolutions in place of most of the others.
_base_ = "./fgos_plus_deepcrack.py"

model = dict(backbone=dict(depths=(1, 1, 1, 1), residual_stages=3))
