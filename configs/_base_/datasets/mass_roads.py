_base_ = "./folder.py"

train_dataloader = dict(dataset=dict(type="MassachusettsRoadsDataset"))
val_dataloader = dict(dataset=dict(type="MassachusettsRoadsDataset"))
test_dataloader = dict(dataset=dict(type="MassachusettsRoadsDataset"))
