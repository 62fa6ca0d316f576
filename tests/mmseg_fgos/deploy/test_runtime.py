import numpy as np
import pytest
import torch
from mmseg.structures import SegDataSample

from fgos import FGOSError
from mmseg_fgos.deploy import runtime
from mmseg_fgos.deploy.network import ProbabilityNetwork
from mmseg_fgos.deploy.runtime import accelerate, make_runner


@pytest.mark.parametrize("name", ["fgos_deepcrack", "fgos_u_crackmap", "segformer_b0"])
@pytest.mark.parametrize("size", [(64, 64), (45, 70)])
def test_the_runner_equals_mmsegmentation_s_prediction(small, name, size):
    model = small(name)
    rgb = np.random.default_rng(0).integers(0, 256, (2, *size, 3), np.uint8)
    bgr = list(torch.tensor(rgb).flip(3).permute(0, 3, 1, 2))
    samples = [SegDataSample(metainfo=dict(ori_shape=size, img_shape=size)) for _ in bgr]
    with torch.no_grad():
        results = model.test_step(dict(inputs=bgr, data_samples=samples))
    expected = torch.cat([result.seg_logits.data for result in results]).numpy()
    assert expected.std() > 0.002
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
