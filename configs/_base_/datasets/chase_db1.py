# Vessels are a few pixels wide, so the retinas keep their own resolution.
_base_ = "./folder_crops.py"

train_dataloader = dict(dataset=dict(type="ChaseVesselDataset"))
val_dataloader = dict(dataset=dict(type="ChaseVesselDataset"))
test_dataloader = dict(dataset=dict(type="ChaseVesselDataset"))
