from pathlib import Path

import pytest
import torch
from mmengine.structures import PixelData
from mmseg.structures import SegDataSample

from fgos import FGOSError
from mmseg_fgos.deploy.benchmark import build, model_size
from mmseg_fgos.engine.config.loading import CONFIGS, load_config
from mmseg_fgos.models import FGOSNet, FGOSUNet

FULL_RESOLUTION = str(Path(__file__).parents[1] / "full_resolution.py")
ABLATIONS = sorted(
    path.stem for path in (CONFIGS / "fgos" / "ablations").glob("*.py") if "fgos_u" not in path.stem
)
SHALLOW = {"model.backbone.depths": (1, 1, 1, 1)}


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def loss_of(model, size=(64, 64), channels=3, classes=2):
    labels = torch.randint(classes, (2, 1, *size))
    samples = [SegDataSample(gt_sem_seg=PixelData(data=label)) for label in labels]
    return model.parse_losses(model.train().loss(torch.randn(2, channels, *size), samples))[0]


@pytest.mark.parametrize(
    "name",
    ["fgos_deepcrack", FULL_RESOLUTION, *ABLATIONS, "fgos_u_deepcrack", "fgos_u_no_blocks"],
)
def test_every_parameter_gets_a_gradient(name):
    model = build(load_config(name, options=None if name.startswith("fgos_u") else SHALLOW))
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01)
    # The offsets start at zero, so the layer before them learns from the second step on.
    for _ in range(2):
        optimiser.zero_grad()
        loss_of(model, (64, 160)).backward()
        optimiser.step()
    gradients = {name: parameter.grad for name, parameter in model.named_parameters()}
    assert [name for name, g in gradients.items() if g is None or not g.any()] == []
    assert all(g.isfinite().all() for g in gradients.values())


def test_every_ablation_changes_the_output():
    outputs, x = [], torch.randn(1, 3, 96, 96)
    for name in ["fgos_deepcrack", *ABLATIONS]:
        torch.manual_seed(0)
        model = build(load_config(name, options=SHALLOW)).requires_grad_(False)
        for key, parameter in model.named_parameters():
            if key.endswith("position"):
                parameter *= 0.3  # near enough to repel each other
        outputs.append(model(x).flatten())
    assert len(torch.stack(outputs).unique(dim=0)) == len(outputs)


def test_an_image_s_result_is_independent_of_its_batch():
    model, x = build(load_config(FULL_RESOLUTION)), torch.randn(3, 3, 64, 96)
    with torch.inference_mode():
        torch.testing.assert_close(model(x)[1:2], model(x[1:2]), atol=1e-4, rtol=0)


def test_training_follows_inference_mode_at_a_new_size():
    model = build(load_config("fgos_deepcrack", options=SHALLOW))
    with torch.inference_mode():
        model(torch.randn(1, 3, 40, 216))
    loss_of(model, (40, 216)).backward()
    assert model.backbone.stem[0].weight.grad.any()


@pytest.mark.parametrize("size", [(1, 1), (33, 47), (7, 130)])
def test_any_size_works(size):
    levels = FGOSNet(depths=(1, 1, 1, 1)).eval()(torch.randn(1, 3, *size))
    for level, stride in zip(levels, (4, 8, 16, 32), strict=True):
        assert level.shape[2:] == tuple(-(-side // stride) for side in size)
        assert level.isfinite().all()


def test_bf16_is_finite_and_close():
    model = build(load_config(FULL_RESOLUTION, options=SHALLOW))
    x = torch.randn(1, 3, 64, 64)
    exact = model(x)
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(model(x).float(), exact, atol=0.1, rtol=0)
        loss = loss_of(model)
    loss.backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


UPERNET = dict(
    _delete_=True,
    type="UPerHead",
    in_channels=[32, 64, 128, 192],
    in_index=[0, 1, 2, 3],
    channels=16,
    num_classes=2,
    out_channels=2,
    loss_decode=dict(type="BCEDiceLoss"),
)
RESNET = dict(_delete_=True, type="ResNet", depth=18, base_channels=8, stem_channels=8)


@pytest.mark.parametrize(
    ("changes", "channels", "classes", "outputs"),
    [
        ({"neck": None, "decode_head": UPERNET}, 3, 2, 2),
        ({"backbone": RESNET, "neck.in_channels": (8, 16, 32, 64)}, 3, 2, 1),
        ({"decode_head.num_classes": 5, "decode_head.out_channels": 5}, 3, 5, 5),
        ({"backbone.in_channels": 1, "decode_head.channels": 24}, 1, 2, 1),
        ({"backbone.widths": (10, 20, 30, 44), "neck.in_channels": (10, 20, 30, 44)}, 3, 2, 1),
        ({"backbone.stem_stride": 2, "backbone.bidirectional": True}, 3, 2, 1),
    ],
)
def test_parts_compose(changes, channels, classes, outputs):
    model = build(
        load_config("fgos_deepcrack", options={f"model.{k}": v for k, v in changes.items()})
    )
    loss_of(model, channels=channels, classes=classes).backward()
    assert next(model.backbone.parameters()).grad.any()
    result = model.eval().predict(torch.randn(1, channels, 45, 70))[0]
    assert result.seg_logits.data.shape == (outputs, 45, 70)


def test_the_large_config_fills_the_paper_s_budget_and_stays_within_it():
    size = model_size(build(load_config("fgos_large_deepcrack")))
    assert 5.9e6 < size["parameters"] <= 6.26e6
    assert 7.2 < size["gflops"] <= 7.87


@pytest.mark.parametrize(
    "wrong", [dict(scan="zigzag"), dict(gate="on"), dict(lgb_policy="EEG"), dict(lgb_policy="EEGX")]
)
def test_a_wrong_switch_is_named(wrong):
    with pytest.raises(FGOSError, match=next(iter(wrong))):
        FGOSNet(**wrong)


def test_fgos_u_gives_a_logit_for_every_pixel_and_starts_from_few_cracks():
    model = build(load_config("fgos_u_deepcrack")).eval()
    assert sum(p.numel() for p in model.parameters()) == pytest.approx(1.07e6, rel=0.01)
    with torch.inference_mode():
        logits = model(torch.randn(1, 3, 96, 160))
    assert logits.shape == (1, 1, 96, 160) and logits.sigmoid().mean() < 0.1


def test_fgos_u_refuses_a_block_at_a_stride_that_its_decoder_lacks():
    with pytest.raises(FGOSError, match="choose among"):
        FGOSUNet(fgos_strides=(32,))
