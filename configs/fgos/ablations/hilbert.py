# A Hilbert scan of every sub-band, without a gate.
_base_ = "../fgos_deepcrack.py"
model = dict(backbone=dict(scan="hilbert", gate="none"))
