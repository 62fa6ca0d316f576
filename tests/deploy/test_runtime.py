import numpy as np
import pytest
import torch
from mmseg.structures import SegDataSample

from mmseg_fgos import FGOSError
from mmseg_fgos.deploy.network import ProbabilityNetwork
from mmseg_fgos.deploy.runtime import accelerate, make_runner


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
