# The full model, without alignment.
_base_ = "../fgos_deepcrack.py"
model = dict(backbone=dict(align=False))
