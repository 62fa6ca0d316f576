import sys
from pathlib import Path

import pytest
import torch
from mmengine.optim import OptimWrapper
from mmseg.registry import PARAM_SCHEDULERS

from fgos import FGOSError
from mmseg_fgos.engine.builder import build_config, set_usual_length
from mmseg_fgos.engine.config.edits import SPLITS, set_network, set_seed
from mmseg_fgos.engine.config.loading import load_config
from mmseg_fgos.engine.config.schedule import set_epochs, set_lr, set_steps

FULL_RESOLUTION = str(Path(__file__).parents[1] / "full_resolution.py")


@pytest.mark.parametrize(
    "name, dataset",
    [
        ("tut", "TUTDataset"),
        ("deepcrack", "DeepCrackDataset"),
        ("crack500", "Crack500Dataset"),
        ("crackmap", "CrackMapDataset"),
        ("mass_roads_crops", "MassachusettsRoadsDataset"),
    ],
)
def test_the_papers_recipe(name, dataset, tmp_path):
    cfg = load_config(f"fgos_{name}", data_root=tmp_path)
    optimizer = cfg.optim_wrapper.optimizer
    assert (optimizer.type, optimizer.lr, cfg.train_cfg.max_epochs) == ("AdamW", 1e-4, 100)
    for split in ("train", "val", "test"):
        data = cfg[f"{split}_dataloader"].dataset
        assert (data.type, data.split, data.data_root) == (dataset, split, str(tmp_path))


def test_the_checkouts_path_to_a_config_works_from_anywhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_config("configs/fgos/fgos_tut.py").test_dataloader.dataset.type == "TUTDataset"


def test_a_config_saved_with_a_bom_and_crlf_reads_the_same(cfg, tiny_config, tmp_path):
    (tmp_path / "saved.py").write_text(tiny_config.read_text(), "utf-8-sig", newline="\r\n")
    assert load_config(tmp_path / "saved.py").to_dict() == cfg.to_dict()


@pytest.mark.parametrize("base", ["fgos_tut", "mmseg_fgos::fgos/fgos_tut.py"])
def test_a_config_inherits_by_name_and_imports_from_beside_it(base, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "beside_the_config.py").write_text("")
    lines = f"_base_ = {base!r}\ncustom_imports = dict(imports=['beside_the_config'])\n"
    (tmp_path / "mine.py").write_text(lines)
    assert load_config(tmp_path / "mine.py").model == load_config("fgos_tut").model
    assert Path(sys.modules.pop("beside_the_config").__file__).parent == tmp_path


def test_a_folder_gets_fgos_u_and_a_tiny_one_enough_steps(tiny_data):
    cfg = build_config(data=tiny_data, dataset_options=dict(crack_value="2"))
    assert cfg.model.backbone.type == "FGOSUNet"
    assert [cfg[f"{s}_dataloader"].dataset.crack_value for s in SPLITS] == ["2"] * 3
    set_usual_length(cfg)
    assert cfg.train_cfg.max_iters == 1000
    for length in (dict(epochs=2), dict(options={"train_cfg.max_epochs": 2})):
        loop = build_config(data=tiny_data, **length).train_cfg
        assert (loop.type, loop.max_epochs) == ("EpochBasedTrainLoop", 2)


def test_a_pair_takes_only_the_network_from_the_first_config():
    cfg = load_config("segformer_b0", dataset="mass_roads_crops")
    assert cfg.model.backbone.type == "MixVisionTransformer"
    assert cfg.model.test_cfg.mode == "slide"
    assert cfg.train_dataloader.dataset.type == "MassachusettsRoadsDataset"


def test_the_recipes_loss_goes_onto_every_head(cfg):
    losses = [dict(type="BCEDiceLoss"), dict(type="SoftClDiceLoss", loss_weight=0.5)]
    cfg.model.decode_head.loss_decode = losses
    network = dict(
        decode_head=dict(loss_decode=dict(type="CrossEntropyLoss")),
        auxiliary_head=dict(loss_decode=dict(type="CrossEntropyLoss", loss_weight=0.4)),
    )
    set_network(cfg, network)
    assert cfg.model.decode_head.loss_decode == losses
    auxiliary = [(term.type, term.loss_weight) for term in cfg.model.auxiliary_head.loss_decode]
    assert auxiliary == [("BCEDiceLoss", 0.4), ("SoftClDiceLoss", 0.2)]


def rates(cfg, steps=10):
    """The learning rate at each step of the run, and after it."""
    epochs, lr = cfg.train_cfg.max_epochs, cfg.optim_wrapper.optimizer.lr
    wrapper = OptimWrapper(torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr))
    defaults = dict(optimizer=wrapper, epoch_length=steps, end=epochs)
    phases = [PARAM_SCHEDULERS.build(p, default_args=defaults) for p in cfg.param_scheduler]
    found = [wrapper.get_lr()["lr"][0]]
    for _ in range(epochs * steps):
        wrapper.step()
        for phase in phases:
            phase.step()
        found.append(wrapper.get_lr()["lr"][0])
    return found


@pytest.mark.parametrize("epochs, warm_up", [(1, 0), (2, 1), (40, 2), (200, 10)])
def test_a_warm_up_and_cosine_stretch_to_the_epochs_and_rate(cfg, epochs, warm_up):
    cfg.train_cfg.max_epochs = 100
    cfg.param_scheduler = [
        dict(type="LinearLR", start_factor=0.01, end=5),
        dict(type="CosineAnnealingLR", begin=5, end=100, T_max=95, eta_min=1e-4),
    ]
    for phase in cfg.param_scheduler:
        phase.convert_to_iter_based = True
    set_epochs(cfg, epochs)
    set_lr(cfg, 1.0)
    found = rates(cfg)
    assert max(found) == pytest.approx(1.0)
    assert found.index(max(found)) == pytest.approx(10 * warm_up, abs=1)
    assert 0.01 <= found[-1] == min(found[10 * warm_up :]) < 0.04


@pytest.mark.parametrize("name", [FULL_RESOLUTION, "fgos_u_folder", "fgos_finetune"])
@pytest.mark.parametrize("steps", [1, 2, 30, 2000])
def test_a_schedule_in_steps_reaches_its_rate_and_ends_low(name, steps):
    cfg = load_config(name)
    set_steps(cfg, steps)
    wrapper = OptimWrapper(torch.optim.SGD([torch.zeros(1, requires_grad=True)], 1.0))
    defaults = dict(optimizer=wrapper, end=cfg.train_cfg.max_iters)
    phases = [PARAM_SCHEDULERS.build(p, default_args=defaults) for p in cfg.param_scheduler or []]
    found = []
    for _ in range(steps):
        found.append(wrapper.get_lr()["lr"][0])
        wrapper.step()
        for phase in phases:
            phase.step()
    assert 0.9 < max(found) < 1.001
    assert steps < 30 or found[-1] < 0.1


@pytest.mark.parametrize(
    "mistake, message",
    [
        (lambda cfg: load_config("fgos_depcrack"), "Did you mean fgos_deepcrack"),
        (lambda cfg: load_config(cfg.filename, dataset="crakmap"), "Did you mean crackmap"),
        (lambda cfg: load_config(cfg.filename, options={"trian_cfg.x": 1}), "no `trian_cfg`"),
        (lambda cfg: set_epochs(cfg, 0), "at least 1"),
        (lambda cfg: set_lr(cfg, float("nan")), "positive"),
        (lambda cfg: set_seed(cfg, -1), "between 0"),
    ],
)
def test_mistakes_are_named(cfg, mistake, message):
    with pytest.raises(FGOSError, match=message):
        mistake(cfg)
