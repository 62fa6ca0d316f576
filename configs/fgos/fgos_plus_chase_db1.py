# FGOS-Net+ on CHASE_DB1, in crops at the retinas' own resolution.
_base_ = "./fgos_plus_folder_crops.py"

retinas = dict(type="ChaseVesselDataset", split="train", pipeline=_base_.train_pipeline)
# A retina holds about 16 crops, so an epoch draws that many from each.
train_dataloader = dict(
    dataset=dict(_delete_=True, type="RepeatDataset", times=16, dataset=retinas)
)
val_dataloader = dict(dataset=dict(type="ChaseVesselDataset"))
test_dataloader = dict(dataset=dict(type="ChaseVesselDataset"))
model = dict(test_cfg=dict(mode="slide", crop_size=(256, 256), stride=(192, 192)))
