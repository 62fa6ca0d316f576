# FGOS-Net at the paper's size on our own random 7:1:2 split of Crack500's crops.
# Recent papers use a split of these sizes, whose list we do not have.
_base_ = "./fgos_large_crack500.py"

train_dataloader = dict(dataset=dict(deal=0))
val_dataloader = dict(dataset=dict(deal=0))
test_dataloader = dict(dataset=dict(deal=0))
