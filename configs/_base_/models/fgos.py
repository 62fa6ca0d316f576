model = dict(
    type="EncoderDecoder",
    data_preprocessor=dict(
        type="SegDataPreProcessor",
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
        # Padding keeps the levels of an odd-sized image in register; the result is cropped back.
        size_divisor=32,
        test_cfg=dict(size_divisor=32),
    ),
    backbone=dict(
        type="FGOSNet", widths=(32, 64, 128, 192), depths=(2, 2, 2, 2), residual_stages=1
    ),
    neck=dict(type="GFANeck", in_channels=(32, 64, 128, 192), out_channels=64),
    decode_head=dict(
        type="BRMHead",
        in_channels=64,
        channels=64,
        num_classes=2,
        out_channels=1,
        threshold=0.5,
        loss_decode=dict(type="PerImageBCEDiceLoss"),
    ),
    train_cfg=dict(),
    test_cfg=dict(mode="whole"),
)
