import numpy as np
import pytest
import torch
from mmseg.structures import SegDataSample

from fgos import FGOSError
from mmseg_fgos.deploy import native, runtime
from mmseg_fgos.deploy.benchmark import build
from mmseg_fgos.deploy.network import ProbabilityNetwork
from mmseg_fgos.deploy.runtime import accelerate, make_runner
from mmseg_fgos.engine.config import load_config


@pytest.mark.parametrize("name", ["fgos_deepcrack", "fgos_plus_deepcrack", "segformer_b0"])
@pytest.mark.parametrize("size", [(64, 64), (45, 70)])
def test_the_runner_equals_mmsegmentation_s_prediction(small, name, size):
    model = small(name)
    rgb = np.random.default_rng(0).integers(0, 256, (2, *size, 3), np.uint8)
    bgr = list(torch.tensor(rgb).flip(3).permute(0, 3, 1, 2))
    samples = [SegDataSample(metainfo=dict(ori_shape=size, img_shape=size)) for _ in bgr]
    with torch.no_grad():
        results = model.test_step(dict(inputs=bgr, data_samples=samples))
    expected = torch.cat([result.seg_logits.data for result in results]).numpy()
    assert expected.std() > 0.005
    np.testing.assert_allclose(make_runner(model)(rgb), expected, atol=1e-4)


def test_the_forward_pass_compiles_as_one_graph(small):
    network = ProbabilityNetwork(small())
    compiled = torch.compile(network, fullgraph=True, backend="aot_eager", dynamic=False)
    x = torch.rand(1, 3, 45, 70) * 255
    torch.testing.assert_close(compiled(x), network(x), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("path", "message"), [("graph", "needs .* a GPU"), ("warp", "choose")])
def test_a_path_that_cannot_run_is_an_error(small, path, message):
    with pytest.raises(FGOSError, match=message):
        accelerate(small(), path)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"backbone.scan": "cross", "backbone.gate": "none", "backbone.align": False},
        {"backbone.gate": "static", "backbone.lgb_policy": "GGEE", "backbone.state": 5},
        {"backbone.asgp": dict(probes=32, steps=5, radius=0.4), "backbone.bidirectional": True},
        {"backbone.stem_stride": 2, "decode_head.channels": 24, "decode_head.detail_channels": 5},
        {"backbone.residual_stages": 3, "backbone.depths": (1, 1, 1, 1)},
        {"decode_head.num_classes": 5, "decode_head.out_channels": 5},
        {"decode_head.skip_channels": 0, "neck.out_channels": 40, "decode_head.in_channels": 40},
    ],
)
def test_the_numba_path_equals_torch(changes):
    torch.manual_seed(0)
    options = {f"model.{key}": value for key, value in changes.items()}
    model = build(load_config("fgos_plus_deepcrack", options=options))
    for name, tensor in model.state_dict().items():  # as if trained: nothing at its initial value
        if tensor.is_floating_point():
            tensor += torch.rand_like(tensor) if "_var" in name else torch.randn_like(tensor) * 0.1
    for size in [(20, 20), (90, 150)]:
        x = torch.rand(2, 3, *size) * 255
        eager, fast = (accelerate(model, path)(x).logit(1e-4) for path in ("eager", "numba"))
        assert eager.std() > 2e-2  # ten times the tolerance: a flat map would prove nothing
        torch.testing.assert_close(fast, eager, atol=2e-3, rtol=0)


@pytest.mark.parametrize("name", ["plain_mamba", "top_down", "segformer_b0"])
def test_what_numba_cannot_run_is_refused_or_run_eagerly(name):
    model, x = build(load_config(name)), torch.rand(1, 3, 32, 32) * 255
    with pytest.raises(FGOSError, match="eager path"):
        accelerate(model, "numba")
    torch.testing.assert_close(accelerate(model)(x), accelerate(model, "eager")(x))


def test_numba_refuses_any_option_that_it_does_not_know(small):
    assert native.supports(small())
    assert not native.supports(small(closing_gate=True))
    for name, value in (("gain", 2.0), ("gain", 0.0), ("extra", torch.nn.ReLU())):
        model = small()
        setattr(model.backbone.stages[0][0].fa_block, name, value)
        assert not native.supports(model)


@pytest.fixture
def small_gpu(monkeypatch):
    """Stand in for a GPU that holds ``room[0]`` tiles. Returns the room and the batches run."""
    room, batches = [3], []

    def forward(images):
        if len(images) > room[0]:
            raise torch.OutOfMemoryError
        batches.append(len(images))
        return images[:, :1] / 255

    monkeypatch.setattr(runtime, "_best_path", lambda model, device: "graph")
    monkeypatch.setattr(runtime, "accelerate", lambda model, path: forward)
    return room, batches


def test_batches_shrink_until_they_fit_the_gpu(small_gpu):
    room, batches = small_gpu
    run = make_runner(torch.nn.Linear(1, 1))
    tiles = np.random.default_rng(0).integers(0, 256, (7, 4, 4, 3), np.uint8)
    np.testing.assert_allclose(run(tiles), tiles[..., 0] / 255, atol=1e-6)
    assert batches == [2, 2, 2, 1]
    room[0] = 0
    with pytest.raises(FGOSError, match="--device cpu"):
        run(tiles)


def test_few_batch_sizes_reach_the_cuda_graphs(small_gpu):
    room, batches = small_gpu
    room[0], run = 32, make_runner(torch.nn.Linear(1, 1))
    for count in range(1, 33):
        assert len(run(np.zeros((count, 4, 4, 3), np.uint8))) == count
    assert set(batches) == {1, 2, 4, 8, 16, 32}
