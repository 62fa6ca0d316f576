import numpy as np
import onnx
import pytest
import torch
import torch.nn.functional as F

from fgos import Detector, FGOSError, cli
from mmseg_fgos.deploy import onnx_export, onnx_forms, onnx_graph
from mmseg_fgos.deploy.runtime import accelerate
from mmseg_fgos.engine.checkpoint.files import load_model


def test_the_file_is_standard_small_and_right(checkpoint, tmp_path):
    out = tmp_path / "model.onnx"
    assert cli.main(["export", str(checkpoint), "--out", str(out), "--size", "301", "203"]) == 0
    model = onnx.load(out)
    onnx.checker.check_model(model)
    assert {node.domain for node in model.graph.node} == {""}
    assert not model.functions
    assert sum(node.op_type == "Scan" for node in model.graph.node) == 2
    assert len(model.graph.node) < 2500  # the first scan alone has 280 steps of 6 nodes
    image = torch.rand(5, 3, 301, 203) * 255
    (result,) = onnx_export.open_session(out).run(["probability"], {"image": image.numpy()})
    assert result.std() > 0.005
    np.testing.assert_allclose(result, accelerate(load_model(checkpoint))(image), atol=1e-3)


def test_a_wrong_export_is_not_written(small, tmp_path, monkeypatch):
    monkeypatch.setattr(onnx_graph, "SCAN", onnx_graph.SCAN.replace("Add(mixed", "Sub(mixed"))
    with pytest.raises(FGOSError, match="differs from torch"):
        onnx_export.export_onnx(small(), tmp_path / "model.onnx", (32, 32))
    assert not list(tmp_path.iterdir())


def test_weights_export_and_load(checkpoint, tmp_path):
    out = tmp_path / "model.safetensors"
    assert cli.main(["export", str(checkpoint), "--out", str(out)]) == 0
    x = torch.rand(1, 3, 64, 64) * 255
    results = [accelerate(load_model(path))(x) for path in (checkpoint, out)]
    torch.testing.assert_close(*results, atol=0.01, rtol=0)


def test_a_config_for_another_network_is_refused(checkpoint, tmp_path, capsys):
    out = str(tmp_path / "model.onnx")
    assert cli.main(["export", "segformer_b0", str(checkpoint), "--out", out]) == 1
    assert "trained with other settings" in capsys.readouterr().err


@pytest.mark.parametrize("strides", [(), (8, 16)], ids=["any size", "one size"])
def test_the_export_detects_what_its_weights_do(small, save, tmp_path, strides):
    model = small("fgos_u_deepcrack", fgos_strides=strides)
    checkpoint = save(model, tile=64, threshold=0.4, licence="mine")
    weights, exported = tmp_path / "model.safetensors", tmp_path / "model.onnx"
    assert cli.main(["export", str(checkpoint), "--out", str(weights)]) == 0
    assert cli.main(["export", str(weights), "--out", str(exported)]) == 0
    assert exported.stat().st_size < 3 * sum(p.numel() for p in model.parameters())

    in_torch, in_onnx = Detector(weights), Detector(exported)
    assert in_onnx.network.size == ((64, 64) if strides else None)
    assert (in_onnx.threshold, in_onnx.settings["licence"]) == (0.4, "mine")
    rgb = np.random.default_rng(0).integers(0, 256, (77, 150, 3), np.uint8)
    expected, found = (each(rgb).probability.astype(int) for each in (in_torch, in_onnx))
    assert np.ptp(expected) > 5 and abs(found - expected).max() <= 1


def test_only_a_convolutional_network_takes_any_size(small, tmp_path):
    with pytest.raises(FGOSError, match="one size only"):
        onnx_export.export_onnx(small(), tmp_path / "model.onnx", None)


def test_an_export_replaces_its_own_file_and_no_other(checkpoint, tmp_path, capsys):
    out = tmp_path / "model.safetensors"
    for _ in range(2):
        assert cli.main(["export", str(checkpoint), "--out", str(out)]) == 0
    assert cli.main(["export", str(out), "--out", str(out)]) == 1
    out.write_bytes(b"other weights")
    assert cli.main(["export", str(checkpoint), "--out", str(out)]) == 1
    assert out.read_bytes() == b"other weights" and "overwrite" in capsys.readouterr().err


@pytest.mark.parametrize("size", [(5, 7), (1, 7), (5, 1), (1, 1)])
def test_the_faster_forms_equal_the_usual_ones(size):
    x = torch.linspace(-100, 100, 1001)
    torch.testing.assert_close(onnx_forms.softplus(x), F.softplus(x))
    maps, points = torch.randn(2, 3, *size), torch.rand(2, 4, 6, 2) * 2.6 - 1.3
    expected = F.grid_sample(maps, points, padding_mode="border", align_corners=False)
    torch.testing.assert_close(onnx_forms.sample_bilinearly(maps, points), expected)
