_base_ = "./folder.py"

train_dataloader = dict(dataset=dict(type="CrackMapDataset"))
val_dataloader = dict(dataset=dict(type="CrackMapDataset"))
test_dataloader = dict(dataset=dict(type="CrackMapDataset"))
