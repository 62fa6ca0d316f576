# FGOS-U on DeepCrack.
_base_ = "./fgos_u_folder.py"

train_dataloader = dict(dataset=dict(type="DeepCrackDataset"))
val_dataloader = dict(dataset=dict(type="DeepCrackDataset"))
test_dataloader = dict(dataset=dict(type="DeepCrackDataset"))
