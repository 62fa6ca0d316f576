# The full model, with probes that stay put.
_base_ = "../fgos_deepcrack.py"
model = dict(backbone=dict(gate="static"))
