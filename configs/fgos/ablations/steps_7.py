# The full model, with T = 7 probe steps.
_base_ = "../fgos_deepcrack.py"
model = dict(backbone=dict(asgp=dict(steps=7)))
