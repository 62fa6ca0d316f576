# Your own folder, under the paper's recipe. The public sets inherit from this file.
train_pipeline = [
    dict(type="LoadPhoto"),
    dict(type="LoadMask"),
    dict(type="CrackAugment", size=(256, 256), gamma_range=(0.4, 2.5)),
    dict(type="PackSegInputs"),
]
val_pipeline = [
    dict(type="LoadPhoto"),
    dict(type="LoadMask"),
    dict(type="ResizeForTest", input_size=(256, 256), score_size=(256, 256)),
    dict(type="PackSegInputs"),
]
# For inference_model: no labels, and a result of the photograph's size.
test_pipeline = [
    dict(type="LoadPhoto"),
    dict(type="ResizeForTest", input_size=(256, 256), score_size=None),
    dict(type="PackSegInputs"),
]
tta_pipeline = [
    *val_pipeline[:-1],
    dict(
        type="TestTimeAug",
        transforms=[
            [
                dict(type="RandomFlip", prob=0.0),
                dict(type="RandomFlip", prob=1.0, direction="horizontal"),
                dict(type="RandomFlip", prob=1.0, direction="vertical"),
            ],
            [dict(type="PackSegInputs")],
        ],
    ),
]

train_dataloader = dict(
    batch_size=4,
    num_workers=0,
    sampler=dict(type="DefaultSampler", shuffle=True),
    dataset=dict(type="CrackFolderDataset", data_root=None, split="train", pipeline=train_pipeline),
)
val_dataloader = dict(
    batch_size=1,
    num_workers=0,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(type="CrackFolderDataset", data_root=None, split="val", pipeline=val_pipeline),
)
test_dataloader = dict(
    batch_size=1,
    num_workers=0,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(type="CrackFolderDataset", data_root=None, split="test", pipeline=val_pipeline),
)
