# U-Net at a quarter of the width, near FGOS-Net in size.
_base_ = ["unet.py"]

model = dict(backbone=dict(base_channels=16), decode_head=dict(in_channels=16, channels=16))
