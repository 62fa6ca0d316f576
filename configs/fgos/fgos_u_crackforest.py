# FGOS-U on CrackForest.
_base_ = "./fgos_u_folder.py"

train_dataloader = dict(dataset=dict(type="CrackForestDataset"))
val_dataloader = dict(dataset=dict(type="CrackForestDataset"))
test_dataloader = dict(dataset=dict(type="CrackForestDataset"))
