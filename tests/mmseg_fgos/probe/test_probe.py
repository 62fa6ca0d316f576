import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from transformers import Dinov2Config, Dinov2Model

from fgos import Detector
from fgos.cli import main
from fgos.detection.dinov2 import MEAN, STD, Dinov2
from fgos.detection.dinov2_file import Unreachable, find_dinov2
from fgos.detection.dinov2_graph import TAPS
from fgos.detection.probe import Probe
from fgos.detection.probe_reader import ProbeReader
from fgos.detection.shipped import find_probe
from fgos.io.sources import Photograph
from mmseg_fgos.datasets.synthetic import make_sample, write_dataset
from mmseg_fgos.models.mixed_labels import Mark
from mmseg_fgos.probe import fitting
from mmseg_fgos.probe.examples import SIDE_PX, UNSCORED, Examples, cell_targets


@pytest.fixture(scope="module")
def published():
    try:
        return find_dinov2()
    except Unreachable:
        pytest.skip("needs DINOv2 from Hugging Face")


@pytest.mark.parametrize("size", [(224, 224), (70, 126)])
def test_our_graph_gives_the_tokens_of_dinov2_in_torch(published, size):
    config = Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    model = Dinov2Model.from_pretrained(published.parent, config=config).eval()
    picture = make_sample(np.random.default_rng(0), size)[0][None]
    with torch.inference_mode():
        x = torch.from_numpy((picture - MEAN) / STD).permute(0, 3, 1, 2)
        states = model(x, output_hidden_states=True).hidden_states
        expected = torch.cat([model.layernorm(states[tap]) for tap in TAPS], 2)[0, 1:]
    found = Dinov2(published)(picture)
    assert found.shape == (1, size[0] // 14, size[1] // 14, 768)
    np.testing.assert_allclose(found.reshape(-1, 768), expected, atol=5e-3)
    rounded = Dinov2(published, int8=True)(picture).reshape(-1, 768)
    assert 0.98 < torch.cosine_similarity(torch.from_numpy(rounded), expected).mean() < 0.99999


def test_the_cached_graph_is_used_and_a_damaged_one_is_built_again(
    published, tmp_path, monkeypatch
):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path))
    picture = make_sample(np.random.default_rng(0), (56, 56))[0][None]
    expected = Dinov2(published, int8=True)(picture)
    (cached,) = tmp_path.glob("*/*.onnx")
    cached.write_bytes(cached.read_bytes()[:-1000])
    Dinov2(published, int8=True)
    monkeypatch.delattr("fgos.detection.dinov2_graph.build")
    assert np.array_equal(Dinov2(published, int8=True)(picture), expected)


def test_cells_are_cracked_sound_or_undecided():
    marks = np.zeros((SIDE_PX, SIDE_PX), np.uint8)
    marks[20:31, :28], marks[25, :28] = Mark.CRACK, Mark.SKELETON
    marks[84:112, :28], marks[140:168, :28] = Mark.CRACK, Mark.LOOSE
    assert cell_targets(marks)[:6, 0].tolist() == [1, UNSCORED, 0, 1, 0, UNSCORED]


def test_a_fitted_probe_computes_in_numpy_what_it_learnt_in_torch(tmp_path):
    rng = np.random.default_rng(0)
    targets = (rng.random((32, 4, 5)) < 0.3).astype(np.int8)
    tokens = (rng.normal(size=(*targets.shape, 768)) + targets[..., None]).astype(np.float16)
    examples = Examples(tokens, targets)
    fitting.fit(Probe([], 0.1, 0.6, "Apache-2.0"), examples, 40, 3e-3).save(tmp_path / "p")
    probe = Probe.load(tmp_path / "p")
    cracked, sound = fitting.score(probe, examples)
    assert cracked > 95 and sound < 5
    x = torch.from_numpy(tokens).float()
    expected = fitting._network(probe)[0].eval()(x.permute(0, 3, 1, 2))[:, 0].detach()
    np.testing.assert_allclose(probe(x.numpy()), expected, atol=1e-3)


def test_the_command_writes_a_probe_that_predict_takes(published, tmp_path, capsys):
    data, out = write_dataset(tmp_path / "walls", 3, 1, 1, 96), tmp_path / "mine.safetensors"
    command = ["probe", "--data", str(data), "--out", str(out), "--from-probe", "open"]
    out.write_bytes(b"somebody's file")
    assert main(command) == 1 and out.read_bytes() == b"somebody's file"
    out.unlink()
    assert main([*command, "--crops", "6", "--dinov2", str(published.parent)]) == 0
    assert "before" in capsys.readouterr().out
    detector = Detector("open", second_opinion=out)
    assert detector.settings["licence"] == "Apache-2.0"
    assert (load_file(out)["0.weight"] != load_file(find_probe("open"))["0.weight"]).any()


@pytest.mark.parametrize("name", ["general", "open"])
def test_the_shipped_probes_bear_out_a_crack_and_not_a_ruled_line(published, name):
    picture, label = make_sample(np.random.default_rng(5), (384, 512), True)
    ruled = np.full_like(picture, 190)
    ruled[::64] = ruled[1::64] = ruled[:, ::64] = ruled[:, 1::64] = 40
    reader = ProbeReader(find_probe(name))
    cracked, tiled = (
        reader.logits(Photograph.from_array(p), m.shape, np.argwhere(m)[:, ::-1], m[m], 1)
        for p, m in ((picture, label > 0), (ruled, ruled[..., 0] < 99))
    )
    assert cracked.max() > 0.5 > tiled.max()
