import socket
import subprocess
import sys

import numpy as np
import pytest

import fgos
from fgos import Detector, FGOSError
from fgos.detection import dinov2, dinov2_file, probe_reader, second_opinion, shipped
from fgos.detection.probe import LAYERS, Probe
from fgos.detection.probe_reader import WINDOW, lay_windows
from fgos.io.sources import Photograph


@pytest.fixture
def probe_file(tmp_path):
    """A probe whose logit is the first value of a token, less 10."""
    layers = [(np.zeros((o, i, s, s), "f"), np.zeros(o, "f")) for o, i, s in LAYERS]
    for kernel, _ in layers:
        kernel[0, 0, kernel.shape[2] // 2, kernel.shape[2] // 2] = 1
    layers[-1][1][:] = -10
    Probe(layers, 0.1, 0.7, "Apache-2.0").save(tmp_path / "probe.safetensors")
    return tmp_path / "probe.safetensors"


@pytest.fixture
def windows(monkeypatch):
    """Stand in for DINOv2 with one to which cracks lie on reddish surfaces; lists what it sees."""
    seen = []

    def encode(pictures):
        seen.append(pictures.shape)
        cells = pictures.reshape(1, pictures.shape[1] // 14, 14, -1, 14, 3).mean(axis=(2, 4))
        return np.repeat(20.0 * (cells[..., :1] > cells[..., 2:] + 5), 768, axis=3).astype("f")

    encode.workers = 2
    monkeypatch.setattr(probe_reader, "find_dinov2", lambda folder, progress: None)
    monkeypatch.setattr(dinov2, "Dinov2", lambda path, int8: encode)
    return seen


@pytest.fixture
def lines(monkeypatch):
    """Stand in for the line network with one that gives every step the logit in this list."""
    logit = [0.0]
    monkeypatch.setattr(
        second_opinion.LineNetwork, "__call__", lambda _, ribbon: np.full(len(ribbon.line), logit)
    )
    return logit


def wall(width=560):
    pixels = np.full((280, width, 3), 220, np.uint8)
    pixels[:140, :, 2] = 190
    pixels[60:64, 20:300] = pixels[220:224, 20:300] = 10
    return pixels


@pytest.mark.parametrize(("logit", "ran"), [(9, "lines only"), (0, "used"), (-9, "lines only")])
def test_dinov2_runs_only_where_the_line_network_is_unsure(logit, ran, weights, windows, lines):
    lines[0] = logit
    found = Detector(weights, second_opinion=True)(wall())
    assert found.second_opinion == ran and bool(windows) == (ran == "used")
    if ran == "lines only":
        assert (found.mask.any(), found.doubtful.any()) == (logit > 0, logit < 0)


@pytest.mark.parametrize(("logit", "faint_stays"), [(-9, False), (9, True)])
def test_a_faint_line_counts_only_if_the_second_opinion_believes_in_it(logit, faint_stays, lines):
    lines[0], detector, source = logit, Detector(dinov2=False), Photograph.from_array(wall())
    probability = np.zeros(source.size, np.uint8)
    probability[60:64, 20:300], probability[220:224, 20:300] = 250, 125
    found = detector.interpret(source, probability)
    marked = found.mask | found.doubtful
    assert marked[62, 100] and marked[222, 100] == faint_stays
    assert np.array_equal(found.belief > 0, marked)
    assert not Detector(second_opinion=False).interpret(source, probability).mask[222, 100]


def test_without_dinov2_the_line_network_judges_alone(weights, windows, lines):
    alone, both = (Detector(weights, second_opinion=True, dinov2=use) for use in (False, None))
    assert alone(wall()).second_opinion == "lines only" and not windows
    assert alone.settings != both.settings


@pytest.mark.parametrize("shape", [(2, 2), (12, 13), (40, 31)])
def test_windows_cover_all_that_is_worth_it_and_no_more(shape):
    worth, covered = np.random.default_rng(0).random(shape) < 0.3, np.zeros(shape, bool)
    worth[0, 0] = worth[-1, -1] = True
    for window in lay_windows(worth, 1):
        assert covered[window].shape == tuple(min(side, WINDOW) for side in shape)
        covered[window] = True
    assert covered[worth].all() and not list(lay_windows(worth, 101))


def test_what_is_rejected_is_doubtful_and_not_gone(weights, probe_file, windows, lines):
    plain, found = (Detector(weights, second_opinion=p)(wall()) for p in (None, probe_file))
    assert (plain.second_opinion, found.second_opinion) == ("off", "used")
    assert found.mask[60:64, 20:300].all() and found.doubtful[220:224, 20:300].all()
    assert np.array_equal(found.mask ^ found.doubtful, plain.mask) and not plain.doubtful.any()
    assert found.belief[62, 150] > 200 > 50 > found.belief[222, 150] > 0 == found.belief[0, 0]


def test_it_looks_only_where_something_was_detected(weights, probe_file, windows):
    detector = Detector(weights, 1, second_opinion=probe_file)
    assert detector(np.full((99, 99, 3), 220, np.uint8)).second_opinion == "not needed"
    assert not windows
    detector(wall(width=2800))
    assert len(windows) <= 2


@pytest.mark.parametrize("size", [(1, 40), (12, 70), (29, 1000)])
def test_a_picture_of_any_shape_is_judged(size, weights, probe_file, windows, lines):
    found = Detector(weights, second_opinion=probe_file)(np.full((*size, 3), (40, 9, 9), np.uint8))
    assert found.second_opinion == "used" and found.mask.all()


def test_the_summary_counts_doubtful_pieces(weights, probe_file, windows, lines, table, tmp_path):
    from PIL import Image

    Image.fromarray(wall()).save(tmp_path / "wall.png")
    fgos.predict(
        tmp_path / "wall.png", tmp_path / "out", weights=weights, second_opinion=probe_file
    )
    (row,) = table(tmp_path / "out/summary.csv")
    assert (row["cracks"], row["doubtful"], row["second_opinion"]) == ("1", "1", "used")


@pytest.mark.parametrize("hub", ["refuses", "is silent"])
def test_with_no_network_predict_carries_on_and_says_so(
    hub, weights, probe_file, photograph, table, tmp_path, monkeypatch
):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if hub == "is silent":
            server.listen()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.getsockname()[1]}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
        command = [sys.executable, "-m", "fgos", "predict", photograph(tmp_path / "a.png")]
        command += ["--out", tmp_path / "out", "--weights", weights, "--second-opinion", probe_file]
        done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
    assert "--dinov2" in done.stdout + done.stderr
    (row,) = table(tmp_path / "out/summary.csv")
    assert int(row["cracks"]) + int(row["doubtful"]) == 1 and row["second_opinion"].startswith(
        "unavailable"
    )


def test_a_folder_without_the_published_file_is_refused_at_once(weights, probe_file, tmp_path):
    with pytest.raises(FGOSError, match="does not exist"):
        Detector(weights, second_opinion=probe_file, dinov2=tmp_path)
    (tmp_path / dinov2_file.FILE).write_bytes(b"another model")
    with pytest.raises(FGOSError, match="checksum"):
        Detector(weights, second_opinion=probe_file, dinov2=tmp_path)


@pytest.mark.parametrize("damage", [lambda b: b[:-2] + b"\1\1", lambda b: b[:999], lambda b: b""])
def test_a_damaged_probe_is_refused(damage, probe_file):
    probe_file.write_bytes(damage(probe_file.read_bytes()))
    with pytest.raises(FGOSError, match="damaged"):
        Probe.load(probe_file)


@pytest.mark.parametrize(("licence", "lender"), [("non-commercial", "general"), (None, "open")])
def test_a_borrowed_probe_adds_no_restriction(licence, lender, make_weights):
    detector = Detector(make_weights(tile=64, licence=licence), second_opinion=True)
    assert {file.name.split(".")[0] for file in detector.second_opinion.files.values()} == {lender}
    assert detector.settings["licence"] == licence


def test_a_non_commercial_probe_binds_the_result():
    probe = shipped.find_probe("general")
    assert Detector("open", second_opinion=probe).settings["licence"] == "non-commercial"
