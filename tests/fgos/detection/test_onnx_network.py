import numpy as np
import onnx
import onnxruntime
import pytest

from fgos import Detector, FGOSError

WALL = np.full((70, 90, 3), 220, np.uint8)
WALL[20:26] = 20


def edited(weights, path, change):
    """Save a copy as another program would, without our checksum."""
    model = onnx.load(weights)
    del model.metadata_props[-1]
    change(model)
    onnx.save(model, path)
    return path


def test_the_checksum_is_ordinary_metadata(weights):
    model = onnx.load(weights)
    onnx.checker.check_model(model)
    assert [entry.key for entry in model.metadata_props] == ["description", "sha256"]


def test_no_damage_gives_another_answer(weights, tmp_path):
    content, path = weights.read_bytes(), tmp_path / "damaged.onnx"
    right = Detector(weights)(WALL)
    flipped = [
        content[:i] + bytes([content[i] ^ 1]) + content[i + 1 :] for i in range(len(content))
    ]
    zeroed = [content[:i].ljust(len(content), b"\0") for i in range(0, len(content), 7)]
    refused = 0
    for damaged in [*flipped, *zeroed, content[: len(content) // 2], b""]:
        path.write_bytes(damaged)
        try:
            found = Detector(path)(WALL)
        except FGOSError as error:
            assert "damaged" in str(error)
            refused += 1
        else:  # only the checksum's own name was hit
            assert np.array_equal(found.probability, right.probability)
    assert refused >= len(flipped) + len(zeroed) - 10


def test_an_export_without_a_description_runs_only_when_told_how(network, weights, tmp_path):
    def strip(model):
        del model.metadata_props[:]
        for end in (model.graph.input[0], model.graph.output[0]):
            for axis, side in zip(end.type.tensor_type.shape.dim[2:], (32, 48), strict=True):
                axis.dim_value = side

    path = edited(weights, tmp_path / "old.onnx", strip)
    for too_little in ({}, dict(scales=1), dict(threshold=0.5)):
        with pytest.raises(FGOSError, match="Export it again"):
            Detector(path, **too_little)
    found = Detector(path, [1], 0.5)(WALL)
    assert np.array_equal(found.mask, WALL[..., 0] < 100)
    assert {shape[1:] for shape in network} == {(32, 48, 3)}


def test_telemetry_is_turned_off_by_call_too(weights, monkeypatch):
    calls = []
    monkeypatch.setattr(onnxruntime, "disable_telemetry_events", lambda: calls.append(True))
    Detector(weights)
    assert calls


def test_another_kind_of_model_is_refused(weights, tmp_path):
    def rename(model):
        model.graph.output[0].name = model.graph.node[-1].output[0] = "logits"

    with pytest.raises(FGOSError, match="fgos export"):
        Detector(edited(weights, tmp_path / "other.onnx", rename))


@pytest.mark.parametrize("white", [float("nan"), 0.0, 100.0])
def test_values_that_are_no_probabilities_never_read_as_a_sound_wall(weights, tmp_path, white):
    def spoil(model):
        model.graph.initializer[1].float_data[0] = white

    with pytest.raises(FGOSError, match="no probabilities"):
        Detector(edited(weights, tmp_path / "spoilt.onnx", spoil))(WALL)
