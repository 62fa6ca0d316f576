from types import SimpleNamespace

import pytest
import torch
from mmengine.registry import DefaultScope
from mmengine.structures import PixelData
from mmseg.registry import HOOKS, MODELS
from mmseg.structures import SegDataSample
from safetensors.torch import save_file

from fgos import FGOSError
from mmseg_fgos.engine.config.loading import CONFIGS, load_config
from mmseg_fgos.experiments.identity import pretraining, protocol_key
from mmseg_fgos.models.fgos_u import HEAD_BIAS

# The timm encoder has tests of its own.
BASELINES = sorted({path.stem for path in CONFIGS.glob("baselines/*.py")} - {"timm_resnet18"})


def build(cfg):
    with DefaultScope.overwrite_default_scope("mmseg"):
        return MODELS.build(cfg.model)


def batch(count, height, width):
    shapes = dict(ori_shape=(height, width), img_shape=(height, width))
    samples = [SegDataSample(metainfo=shapes) for _ in range(count)]
    for sample in samples:
        sample.gt_sem_seg = PixelData(data=(torch.rand(1, height, width) < 0.2).long())
    images = [torch.randint(256, (3, height, width), dtype=torch.uint8) for _ in samples]
    return dict(inputs=images, data_samples=samples)


def dark_bands():
    """Two images whose cracks lie apart, so that no position alone gives them away."""
    data, labels = batch(2, 32, 32), torch.zeros(2, 1, 32, 32, dtype=torch.bool)
    labels[0, :, 8:16] = labels[1, :, :, 16:24] = True
    for image, sample, label in zip(data["inputs"], data["data_samples"], labels, strict=True):
        image.copy_(image // 8 + 160 * ~label)
        sample.gt_sem_seg.data = label.long()
    return data, labels


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_overfits_a_batch_and_takes_any_size(name):
    cfg = load_config(name)
    assert protocol_key(cfg, []) == protocol_key(load_config("fgos_deepcrack"), [])
    assert (pretraining(cfg) is not None) == (name == "resnet18_imagenet")
    torch.manual_seed(0)
    model, (data, labels), logits = build(cfg), dark_bands(), []
    data = model.data_preprocessor(data, True)
    model.decode_head.conv_seg.register_forward_hook(lambda *call: logits.append(call[2].detach()))
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3, fused=True)
    ious = []
    while len(ious) < 40 and max(ious, default=0) < 0.85:
        optimizer.zero_grad()
        model.parse_losses(model(**data, mode="loss"))[0].backward()
        optimizer.step()
        found = torch.nn.functional.interpolate(logits[-1], (32, 32), mode="bilinear") > 0
        ious.append(float((found & labels).sum() / (found | labels).sum()))
    assert ious[0] < 0.6 and ious[-1] >= 0.85, ious
    assert all(each.grad is not None and each.grad.isfinite().all() for each in model.parameters())

    with torch.no_grad():
        (result,) = model.eval().test_step(batch(1, 21, 45))
    assert result.seg_logits.data.shape == (1, 21, 45)
    assert model.decode_head.threshold == 0.5


@pytest.fixture
def resnet_weights():
    backbone = build(load_config("resnet18_imagenet")).backbone
    return {key: torch.ones_like(value) for key, value in backbone.state_dict().items()}


def pretrained_model(file=None):
    return build(load_config("resnet18_imagenet", options={"model.backbone.init_cfg.file": file}))


def test_weights_are_fetched_by_name_only_when_training_starts(
    resnet_weights, tmp_path, monkeypatch
):
    file, asked = tmp_path / "model.safetensors", []
    save_file({**resnet_weights, "fc.weight": torch.zeros(3)}, file)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *a: asked.append(a) or file)
    model = pretrained_model()
    assert not asked
    model.init_weights()
    assert asked == [("timm/resnet18.a1_in1k", "model.safetensors")]
    assert all((value == 1).all() for value in model.backbone.state_dict().values())


def test_a_failed_download_points_to_a_local_file(monkeypatch):
    def offline(*args):
        raise ConnectionError("no network")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(FGOSError, match=r"no network.*init_cfg\.file=PATH"):
        pretrained_model().init_weights()


def test_a_local_file_must_fill_the_whole_backbone(resnet_weights, tmp_path):
    del resnet_weights["layer4.1.conv2.weight"]
    save_file(resnet_weights, tmp_path / "part.safetensors")
    with pytest.raises(FGOSError, match=r"lacks 1 tensors.*layer4\.1\.conv2"):
        pretrained_model(str(tmp_path / "part.safetensors")).init_weights()


@pytest.mark.parametrize("recipe, has_prior", [("u_crackmap", True), ("crackmap", False)])
def test_the_new_recipe_alone_gives_a_baseline_our_prior(recipe, has_prior):
    cfg = load_config("unet_narrow", dataset=recipe)
    runner = SimpleNamespace(model=build(cfg), iter=0, _load_from=None)
    for hook in cfg.get("custom_hooks") or []:
        if hook["type"] == "CrackPriorHook":
            HOOKS.build(hook).before_train(runner)
    assert (runner.model.decode_head.conv_seg.bias.item() == HEAD_BIAS) == has_prior
