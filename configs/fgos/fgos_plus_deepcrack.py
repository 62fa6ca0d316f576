# FGOS-Net+ on DeepCrack.
_base_ = "./fgos_plus_folder.py"

train_dataloader = dict(dataset=dict(type="DeepCrackDataset"))
val_dataloader = dict(dataset=dict(type="DeepCrackDataset"))
test_dataloader = dict(dataset=dict(type="DeepCrackDataset"))
