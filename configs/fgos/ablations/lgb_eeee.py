# The full model, with the LGB policy EEEE.
_base_ = "../fgos_deepcrack.py"
model = dict(backbone=dict(lgb_policy="EEEE"))
