_base_ = "./folder.py"

train_dataloader = dict(dataset=dict(type="CrackForestDataset"))
val_dataloader = dict(dataset=dict(type="CrackForestDataset"))
test_dataloader = dict(dataset=dict(type="CrackForestDataset"))
