# The weights that may be used commercially. No real crack reaches them: every crack is generated.
_base_ = "./fgos_u_general.py"

description = dict(licence="Apache-2.0", tile=256, threshold=0.3, second_opinion="open")
train_dataloader = dict(
    dataset=dict(
        shares={"_delete_": True, "no-cracks/brickwork": 0.16, "no-cracks/textures": 0.18},
        commercial=True,
        size=128,
    )
)
