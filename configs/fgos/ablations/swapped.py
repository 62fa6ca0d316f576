# LH down columns and HL along rows, against their geometry, without a gate.
_base_ = "../fgos_deepcrack.py"
model = dict(backbone=dict(scan="swapped", gate="none"))
