# FGOS-U without its FGOS blocks: convolutions only.
_base_ = "../fgos_u_deepcrack.py"
model = dict(backbone=dict(fgos_strides=()))
