# The full model, with the top-down path that the authors draw in the neck.
_base_ = "../fgos_deepcrack.py"
model = dict(neck=dict(top_down=True))
