# Plain Mamba blocks on a raster scan: no wavelet split, alignment or gate.
_base_ = "../fgos_deepcrack.py"
model = dict(backbone=dict(wavelet=False, scan="raster"))
