import numpy as np
import onnx
import pytest
import torch

from fgos import FGOSError, cli
from mmseg_fgos.deploy import onnx_export
from mmseg_fgos.deploy.runtime import accelerate
from mmseg_fgos.engine.checkpoint import load_model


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
    monkeypatch.setattr(onnx_export, "SCAN", onnx_export.SCAN.replace("Add(mixed", "Sub(mixed"))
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
    assert "another architecture" in capsys.readouterr().err
