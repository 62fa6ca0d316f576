# FGOS-U on TUT.
_base_ = "./fgos_u_folder.py"

train_dataloader = dict(dataset=dict(type="TUTDataset"))
val_dataloader = dict(dataset=dict(type="TUTDataset"))
test_dataloader = dict(dataset=dict(type="TUTDataset"))
