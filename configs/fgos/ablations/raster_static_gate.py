# A raster scan, with probes that stay put.
_base_ = "../fgos_deepcrack.py"
model = dict(backbone=dict(scan="raster", gate="static"))
