import numpy as np
import torch

from fgos.detection.line_network import LineNetwork
from fgos.detection.ribbon import MARGIN, Ribbon
from mmseg_fgos.probe.lines.examples import find_steps, joined
from mmseg_fgos.probe.lines.fitting import fit
from mmseg_fgos.probe.lines.network import export


class DarkIsCrack:
    threshold = 0.5

    def probability(self, source):
        return np.where(source.picture()[..., 1] < 100, 255, 0).astype(np.uint8)


def steps(seed):
    """Of a wall with a labelled black line, and a red one that is not."""
    rng = np.random.default_rng(seed)
    picture, label = rng.integers(180, 220, (200, 300, 3), np.uint8), np.zeros((200, 300), bool)
    picture[50:53, 10:280], picture[150:153, 10:250], label[51] = 20, (200, 20, 20), True
    return find_steps(DarkIsCrack(), picture, label, rng)


def test_a_trained_network_runs_in_onnx_and_reads_each_line_by_itself(tmp_path):
    network = fit([joined([steps(0), None, steps(1)])], [1], 40)
    export(network, tmp_path / "lines.onnx")
    unseen, read = steps(2), LineNetwork(tmp_path / "lines.onnx")
    logits, scored = read(Ribbon(*unseen[:3])), unseen.line != MARGIN
    assert set(unseen.target[scored]) == {0, 1}
    assert logits[unseen.target == 1].min() > logits[unseen.target == 0].max()
    expected = network(*(torch.from_numpy(part[None]) for part in unseen[:3]))[0].detach().numpy()
    assert np.allclose(logits[scored], expected[scored], atol=1e-4)
    many = read(Ribbon(*joined([steps(3)] * 9 + [unseen])[:3]))
    assert np.allclose(many[-len(logits) :][scored], logits[scored], atol=1e-4)
