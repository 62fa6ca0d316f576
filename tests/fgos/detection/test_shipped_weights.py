import shutil

import numpy as np
import pytest
from PIL import Image

import fgos
from fgos import Detector, FGOSError
from fgos.detection import shipped
from fgos.io.files import file_digest
from fgos.io.sources import Photograph
from mmseg_fgos.datasets.synthetic import make_sample

TERMS = {"general": "non-commercial", "open": "Apache-2.0"}
each_model = pytest.mark.parametrize("name", shipped.NAMES)


@pytest.fixture(scope="module")
def scene():
    return make_sample(np.random.default_rng(5), (384, 512), True)


@each_model
def test_the_files_are_small_and_results_name_the_safetensors(name):
    weights = shipped.find_weights(name)
    assert all(weights.with_suffix(s).stat().st_size <= 4e6 for s in (".safetensors", ".onnx"))
    for given in (name, weights, weights.with_suffix(".onnx")):
        settings = Detector(given, second_opinion=False).settings
        assert settings["weights"] == f"{name}.safetensors"
        assert settings["weights_sha256"] == file_digest(weights)
        assert settings["licence"].startswith(TERMS[name])


@each_model
def test_both_files_hold_the_same_network(name, scene, tmp_path):
    copy = shutil.copy(shipped.find_weights(name), tmp_path)
    in_onnx, in_torch = (Detector(each, second_opinion=False) for each in (name, copy))
    assert type(in_onnx.network) is not type(in_torch.network)
    assert in_onnx.settings.items() > in_torch.settings.items()  # integers give other masks
    found, expected = (each(scene[0]).mask for each in (in_onnx, in_torch))
    assert 2 * (found & expected).sum() / (found.sum() + expected.sum()) > 0.97


def test_an_onnx_file_of_other_weights_is_refused(monkeypatch, tmp_path):
    shutil.copy(shipped.FOLDER / "general.onnx", tmp_path)
    (tmp_path / "general.safetensors").write_bytes(b"newer weights")
    monkeypatch.setattr(shipped, "FOLDER", tmp_path.resolve())
    with pytest.raises(FGOSError, match="make weights"):
        Detector("general")


@each_model
def test_a_generated_crack_is_found_and_the_report_gives_the_terms(name, scene, tmp_path):
    image, label = scene
    Image.fromarray(image).save(tmp_path / "wall.png")
    options = dict(weights=name, second_opinion=False)
    inspection = fgos.predict(tmp_path / "wall.png", tmp_path / "out", **options)
    found = np.array(Image.open(tmp_path / "out/masks/wall.png")) > 0
    assert 2 * (found & (label == 1)).sum() / (found.sum() + label.sum()) > 0.6
    assert TERMS[name] in inspection.report.read_text(encoding="utf-8")


@each_model
def test_the_line_network_alone_tells_a_crack_from_a_sawn_joint(name, scene):
    image, label = scene[0].copy(), scene[1] > 0
    joint = np.zeros(label.shape, bool)
    joint[:, 40:43] = True
    image[joint] = image[joint] * 0.6
    opinion = Detector(name, dinov2=False).second_opinion
    found = opinion(Photograph.from_array(image), label.shape, label | joint, 20)
    assert found.cracks[label].mean() > 0.9 and found.cracks[joint & ~label].mean() < 0.3


@each_model
def test_an_opened_mortar_joint_stays(name):
    rng = np.random.default_rng(0)
    y, x = np.indices((300, 400))
    mortar = (y % 60 < 10) | ((x + y // 60 * 70) % 140 < 10)
    wall = np.where(mortar[..., None], (190, 185, 175), (150, 80, 60))
    gap = np.zeros(mortar.shape, bool)
    gap[61:69, :149] = gap[61:129, 211:219] = gap[61:69, 140:219] = gap[121:129, 211:] = True
    wall[gap] = 18
    image = (wall + rng.normal(0, 6, (*gap.shape, 1))).clip(0, 255).astype(np.uint8)
    opinion = Detector(name, dinov2=False).second_opinion
    assert opinion(Photograph.from_array(image), gap.shape, gap, 20).cracks[gap].mean() > 0.9
