import numpy as np
import pytest
from mmengine.dataset import Compose, pseudo_collate
from mmengine.optim import build_optim_wrapper
from PIL import Image

from mmseg_fgos.deploy.benchmark import build
from mmseg_fgos.engine.config.loading import CONFIGS, load_config
from mmseg_fgos.engine.config.nests import dicts_in

# The ablations and baselines take their step in tests of their own, and the general models'
# datasets draw their own crops.
MIXES = {"fgos_u_general", "fgos_u_open"}
NAMES = sorted({path.stem for path in (CONFIGS / "fgos").glob("*.py")} - MIXES)


@pytest.mark.parametrize("name", NAMES)
def test_a_config_takes_a_training_step_through_its_own_pipeline(name, tmp_path):
    label = np.zeros((80, 96), np.uint8)
    label[30:36] = 255
    Image.fromarray(label).save(tmp_path / "mask.png")
    Image.fromarray(200 - label // 2).save(tmp_path / "photo.png")
    cfg = load_config(name)
    model = build(cfg).train()
    pipeline = next(d for d in dicts_in(cfg.train_dataloader) if "pipeline" in d)["pipeline"]
    next(step for step in pipeline if step["type"] == "CrackAugment")["size"] = (64, 64)
    files = dict(img_path=tmp_path / "photo.png", seg_map_path=tmp_path / "mask.png")
    batch = pseudo_collate([Compose(pipeline)(dict(files, seg_fields=[])) for _ in range(2)])

    first = next(model.backbone.parameters())
    before = first.clone()
    losses = model.train_step(batch, build_optim_wrapper(model, cfg.optim_wrapper))
    assert losses["loss"].isfinite()
    assert (first != before).any()
