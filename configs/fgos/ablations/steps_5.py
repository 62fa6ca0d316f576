# The full model, with T = 5 probe steps.
_base_ = "../fgos_deepcrack.py"
model = dict(backbone=dict(asgp=dict(steps=5)))
