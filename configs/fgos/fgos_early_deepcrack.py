# FGOS-Net with its capacity moved to the first two stages. At 256×256 the last two scan only 16
# and 4 steps.
_base_ = "./fgos_deepcrack.py"

widths = (64, 96, 96, 96)
model = dict(backbone=dict(widths=widths, depths=(3, 4, 1, 1)), neck=dict(in_channels=widths))
