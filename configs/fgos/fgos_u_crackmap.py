# FGOS-U on CrackMap.
_base_ = "./fgos_u_folder.py"

train_dataloader = dict(dataset=dict(type="CrackMapDataset"))
val_dataloader = dict(dataset=dict(type="CrackMapDataset"))
test_dataloader = dict(dataset=dict(type="CrackMapDataset"))
model = dict(decode_head=dict(smoothing=2.0))
