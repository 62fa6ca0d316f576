# FGOS-U on Crack500.
_base_ = "./fgos_u_folder.py"

train_dataloader = dict(dataset=dict(type="Crack500Dataset"))
val_dataloader = dict(dataset=dict(type="Crack500Dataset"))
test_dataloader = dict(dataset=dict(type="Crack500Dataset"))
model = dict(decode_head=dict(smoothing=2.0))
