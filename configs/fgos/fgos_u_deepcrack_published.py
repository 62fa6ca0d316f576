# FGOS-U on the split of DeepCrack that recent papers share.
_base_ = "./fgos_u_deepcrack.py"

train_dataloader = dict(dataset=dict(published=True))
val_dataloader = dict(dataset=dict(published=True))
test_dataloader = dict(dataset=dict(published=True))
model = dict(decode_head=dict(smoothing=1.3))
