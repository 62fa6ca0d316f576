# The full model, with probes that may pile up.
_base_ = "../fgos_deepcrack.py"
model = dict(backbone=dict(asgp=dict(spread=0.0)))
