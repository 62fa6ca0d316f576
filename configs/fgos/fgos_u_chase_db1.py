# FGOS-U on CHASE_DB1, in crops at the retinas' own resolution.
_base_ = "./fgos_u_folder_crops.py"

train_dataloader = dict(dataset=dict(type="ChaseVesselDataset"))
val_dataloader = dict(dataset=dict(type="ChaseVesselDataset"))
test_dataloader = dict(dataset=dict(type="ChaseVesselDataset"))
model = dict(test_cfg=dict(mode="slide", crop_size=(256, 256), stride=(192, 192)))
