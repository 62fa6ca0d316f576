# FGOS-Net on Massachusetts Roads at native resolution: random crops, then sliding windows.
_base_ = "./fgos_folder_crops.py"

model = dict(test_cfg=dict(mode="slide", crop_size=(256, 256), stride=(192, 192)))

train_dataloader = dict(dataset=dict(type="MassachusettsRoadsDataset"))
val_dataloader = dict(dataset=dict(type="MassachusettsRoadsDataset"))
test_dataloader = dict(dataset=dict(type="MassachusettsRoadsDataset"))
