# A gate that can remove detail: its gain is M, where the default is 1 + M.
_base_ = "../fgos_deepcrack.py"
model = dict(backbone=dict(closing_gate=True))
