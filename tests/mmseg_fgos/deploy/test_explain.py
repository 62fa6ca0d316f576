import numpy as np
import pytest
from PIL import Image

from fgos import FGOSError, cli
from mmseg_fgos.experiments.explain import observe


def test_the_first_block_sees_where_a_line_lies(small):
    image = np.full((64, 96, 3), 120, np.uint8)
    image[38:42] = 0
    probability, blocks = observe(small(), image)
    assert probability.shape == (64, 96)
    assert [seen.name for seen in blocks] == ["stage 1, block 1", "stage 4, block 1"]
    assert blocks[0].bands[1].mean(1).argmax() in (4, 5)
    assert blocks[0].track.shape == (4, 2, 64)
    assert 0 < abs(blocks[0].offsets).max() <= 1


def test_fgos_u_has_blocks_in_its_decoder(small):
    _, blocks = observe(small("fgos_u_deepcrack"), np.zeros((64, 64, 3), np.uint8))
    assert [seen.name for seen in blocks] == ["stage 3, block 1", "stage 4, block 1"]


def test_the_command_draws_every_mechanism(checkpoint, tmp_path):
    Image.effect_noise((50, 40), 60).save(tmp_path / "wall.png")
    out = tmp_path / "out"
    assert (
        cli.main(["explain", str(checkpoint), str(tmp_path / "wall.png"), "--out", str(out)]) == 0
    )
    names = {"prediction", "bands", "scan_paths", "offsets", "probes", "gates"}
    assert {path.stem for path in out.glob("*.png")} == names


def test_another_network_is_refused(small):
    with pytest.raises(FGOSError, match="no FGOS-Net"):
        observe(small("segformer_b0"), np.zeros((32, 32, 3), np.uint8))
