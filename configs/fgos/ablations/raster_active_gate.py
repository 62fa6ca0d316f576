# A raster scan, with the full gate.
_base_ = "../fgos_deepcrack.py"
model = dict(backbone=dict(scan="raster"))
