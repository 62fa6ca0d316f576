import numpy as np
import pytest
import torch
from mmseg.structures import SegDataSample

from fgos import FGOSError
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
