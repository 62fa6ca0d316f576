import pytest
import torch

from mmseg_fgos.datasets.synthetic import write_dataset
from mmseg_fgos.engine.checkpoint.files import read_description, save_weights
from mmseg_fgos.engine.config.loading import CONFIGS, load_config
from mmseg_fgos.engine.training import run

TINY = """
_base_ = {base!r}
model = dict(
    backbone=dict(widths=(8, 16, 16, 16), depths=(1, 1, 1, 1)),
    neck=dict(in_channels=(8, 16, 16, 16), out_channels=16),
    decode_head=dict(in_channels=16, channels=16),
)
train_steps, val_steps = _base_.train_pipeline, _base_.val_pipeline
train_steps[2].size = val_steps[2].input_size = (64, 64)
_base_.tta_pipeline[2].input_size = _base_.test_pipeline[1].input_size = (64, 64)
data = dict(data_root={data!r}, serialize_data=False)
train_dataloader = dict(dataset=dict(pipeline=train_steps, **data))
val_dataloader = dict(dataset=dict(pipeline=val_steps, **data))
test_dataloader = dict(dataset=dict(pipeline=val_steps, **data))
train_cfg = dict(max_epochs=3)
optim_wrapper = dict(optimizer=dict(lr=1e-2))
custom_hooks = [dict(type="EMAHook", momentum=0.5)]
"""


@pytest.fixture(scope="session")
def tiny_data(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("cracks"), 8, 2, 3, (64, 96), 0)


@pytest.fixture(scope="session")
def tiny_config(tmp_path_factory, tiny_data):
    """A small network under the real folder recipe: 3 epochs of 2 steps, with an EMA."""
    path = tmp_path_factory.mktemp("config") / "tiny.py"
    path.write_text(TINY.format(base=str(CONFIGS / "fgos/fgos_folder.py"), data=str(tiny_data)))
    return path


@pytest.fixture
def cfg(tiny_config):
    return load_config(tiny_config)


@pytest.fixture(scope="session")
def trained(tmp_path_factory, tiny_config):
    """The work folder of an unbroken run of the tiny config."""
    return run.train(load_config(tiny_config), tmp_path_factory.mktemp("trained")).parent


@pytest.fixture(scope="session")
def weights_file(tmp_path_factory, trained):
    """Those weights, described as a shipped model's are."""
    path = tmp_path_factory.mktemp("weights") / "base.safetensors"
    threshold = read_description(trained / "best.pth")["validated_threshold"]
    keys = dict(tile=32, input_size=None, threshold=threshold, licence="non-commercial", credit="X")
    save_weights(trained / "best.pth", path, half=False, extra=keys)
    return path


@pytest.fixture
def same_weights():
    def compare(first, second):
        a, b = (torch.load(path, weights_only=True)["state_dict"] for path in (first, second))
        return a.keys() == b.keys() and all(torch.equal(a[name], b[name]) for name in a)

    return compare
