import pytest
import torch
from mmengine.registry import DefaultScope
from mmengine.structures import PixelData
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from safetensors.torch import save_file

from fgos import FGOSError
from mmseg_fgos.engine.config import CONFIGS, load_config
from mmseg_fgos.experiments.identity import pretraining, protocol_key

BASELINES = sorted(path.stem for path in (CONFIGS / "baselines").glob("*.py"))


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


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_learns_under_our_recipe_and_takes_any_size(name):
    cfg = load_config(name)
    assert protocol_key(cfg, []) == protocol_key(load_config("fgos_deepcrack"), [])
    assert (pretraining(cfg) is not None) == (name == "resnet18_imagenet")
    model = build(cfg)
    losses = model(**model.data_preprocessor(batch(2, 32, 32), True), mode="loss")
    model.parse_losses(losses)[0].backward()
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
