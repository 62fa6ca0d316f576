# The full model, with the LGB policy GGEE.
_base_ = "../fgos_deepcrack.py"
model = dict(backbone=dict(lgb_policy="GGEE"))
