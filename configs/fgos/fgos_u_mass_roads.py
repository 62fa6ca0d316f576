# FGOS-U on Massachusetts Roads, in crops at native resolution.
_base_ = "./fgos_u_folder_crops.py"

train_dataloader = dict(dataset=dict(type="MassachusettsRoadsDataset"))
val_dataloader = dict(dataset=dict(type="MassachusettsRoadsDataset"))
test_dataloader = dict(dataset=dict(type="MassachusettsRoadsDataset"))
model = dict(test_cfg=dict(mode="slide", crop_size=(256, 256), stride=(192, 192)))
