_base_ = "./folder.py"

train_dataloader = dict(dataset=dict(type="Crack500Dataset"))
val_dataloader = dict(dataset=dict(type="Crack500Dataset"))
test_dataloader = dict(dataset=dict(type="Crack500Dataset"))
