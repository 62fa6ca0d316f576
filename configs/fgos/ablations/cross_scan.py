# Four raster directions on every sub-band, without a gate.
_base_ = "../fgos_deepcrack.py"
model = dict(backbone=dict(scan="cross", gate="none"))
