import numpy as np
import pytest
from PIL import Image

from fgos.scoring.counts import count_image
from fgos.scoring.scores import summarise
from mmseg_fgos.engine.config.loading import CONFIGS
from mmseg_fgos.experiments import campaign, worker
from mmseg_fgos.experiments.plan import RunSpec
from mmseg_fgos.experiments.records import write_record

TINY_MODEL = """
_base_ = [{base!r}]
model = dict(
    backbone=dict(
        base_channels=4, num_stages=2, strides=(1, 1), downsamples=(True,),
        enc_num_convs=(1, 1), dec_num_convs=(1,), enc_dilations=(1, 1), dec_dilations=(1,),
    ),
    decode_head=dict(in_channels={channels}, in_index=1, channels=4),
)
"""


@pytest.fixture
def in_process(monkeypatch):
    """Spare each run the start of a process, and each table its plots."""

    def run_here(plans, jobs, say):
        for plan in plans:
            worker.run_one(plan.spec)
        return []

    monkeypatch.setattr(campaign, "run_all", run_here)
    monkeypatch.setattr("mmseg_fgos.experiments.tables.plots.draw_all", lambda *args: None)


@pytest.fixture
def tiny_model(tmp_path):
    """Return a function that writes a user's model file; 4 is the only width that works."""

    def write(name, channels=4):
        text = TINY_MODEL.format(base=str(CONFIGS / "baselines" / "unet.py"), channels=channels)
        (tmp_path / f"{name}.py").write_text(text)
        return str(tmp_path / f"{name}.py")

    return write


@pytest.fixture
def spec(tmp_path, tiny_model):
    """One epoch of a tiny model on a user's folder of dark lines."""
    rng = np.random.default_rng(0)
    for split, count in dict(train=4, val=2, test=3).items():
        for index in range(count):
            mask = np.zeros((40, 48), np.uint8)
            mask[(row := rng.integers(30)) : row + 4] = 255
            photo = (200 - mask // 2 + rng.integers(30, size=mask.shape)).astype(np.uint8)
            for kind, pixels in dict(img=photo, lab=mask).items():
                folder = tmp_path / "walls" / f"{split}_{kind}"
                folder.mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels).save(folder / f"{split}{'abcd'[index]}.png")
    places = dict(results=str(tmp_path / "results"), work_dir=str(tmp_path / "work"))
    return RunSpec(tiny_model("tiny"), str(tmp_path / "walls"), epochs=1, **places)


@pytest.fixture
def add_run(tmp_path):
    """Return a function that stores a run whose predictions find ``found`` of 40 crack pixels."""

    def add(name, found, seed=0, lr=1e-3, protocol="p", test_key="t", groups="aabbccdd", **more):
        label = np.zeros((3, 40), np.uint8)
        label[1] = 1
        lengths = np.broadcast_to(found, len(groups))
        scores = summarise([count_image(label * (np.arange(40) < n), label) for n in lengths])
        scorings = {"val": "256", "test_256": "256", "test_native": "native"}
        record = dict(
            id=f"{protocol}{seed}",
            name=name,
            config=name,
            data="DeepCrack",
            dataset="deepcrack",
            options={},
            seed=seed,
            epochs=20,
            lr=lr,
            amp=False,
            commit="abc",
            hardware="a CPU",
            time=dict(train_s=60),
            pretraining=None,
            parameters=1_230_000,
            selected_by="mIoU",
            keys=dict(protocol=protocol, variant=f"{name}{lr}", network=name),
            splits=dict(val=dict(hash="v", key="v"), test=dict(hash=test_key, key=test_key)),
            scores={
                key: dict(
                    split=key.split("_")[0], resolution=size, threshold=0.5, metrics=scores.metrics
                )
                for key, size in scorings.items()
            },
            curves=dict.fromkeys(scorings, scores.curve),
            images=dict.fromkeys(("val", "test"), dict(group=list(groups))),
            per_image=dict.fromkeys(scorings, scores.per_image),
        )
        path = tmp_path / "results" / f"{len(list(tmp_path.glob('results/*')))}.json"
        write_record(path, "run", record | more)
        return path

    return add
