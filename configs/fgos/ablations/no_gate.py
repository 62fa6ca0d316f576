# The aligned scan, without a gate.
_base_ = "../fgos_deepcrack.py"
model = dict(backbone=dict(gate="none"))
