import pytest
from PIL import Image

from fgos import Detector, cli
from mmseg_fgos.deploy import onnx_int8


@pytest.fixture
def export(small, save, write_pairs, tmp_path):
    """Return a function that exports, in int8, a network set by hand to find what is dark."""
    model = small("fgos_u_deepcrack", fgos_strides=())
    for name, parameter in model.named_parameters():
        if parameter.ndim == 4:
            parameter.data *= 0.01
        if name.endswith(("encoder.0.shrink.0.weight", "conv_seg.weight", "0.mix.0.weight")):
            parameter.data[:, 0, 1, 1] = -3 if "encoder" in name else 3
    model.decode_head.conv_seg.bias.data[:] = -3
    checkpoint = save(model, tile=64)
    photographs = write_pairs("abcd", height=96, width=512) / "images"
    out = tmp_path / "int8.onnx"
    arguments = ["export", str(checkpoint), "--out", str(out), "--int8", str(photographs)]
    return lambda: (cli.main(arguments), checkpoint, photographs, out)


def test_int8_finds_the_same_cracks_in_a_smaller_file(export, sample):
    status, checkpoint, _, out = export()
    assert status == 0 and out.stat().st_size < checkpoint.stat().st_size / 3
    rgb, _ = sample("unseen", 75, 130)
    expected, found = Detector(checkpoint)(rgb).mask, Detector(out)(rgb).mask
    assert 0.01 < expected.mean() < 0.2 and (expected ^ found).sum() < 0.02 * expected.sum()


def test_nothing_is_written_without_proof(export, monkeypatch, capsys):
    monkeypatch.setattr(onnx_int8, "MIN_AGREEMENT", 101)
    status, _, photographs, out = export()
    assert status == 1 and "F1 of only" in capsys.readouterr().err
    for path in photographs.iterdir():
        Image.new("RGB", (64, 64), "white").save(path)
    assert export()[0] == 1 and "too little" in capsys.readouterr().err
    assert not out.exists()
