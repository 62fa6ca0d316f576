import numpy as np
from PIL import Image

from fgos.io.sources import Photograph
from fgos.outputs import pictures, tiles


def test_each_level_of_tiles_is_the_whole_picture_at_half_the_last(tmp_path, monkeypatch):
    monkeypatch.setattr(tiles, "TILE_SIDE", 32)
    monkeypatch.setattr("fgos.web.tiling.COARSEST_SIDE", 20)
    y, x = np.indices((101, 151), np.uint8)
    tiles.write_tiles(tmp_path / "t", Photograph.from_array(np.dstack([x, y, 0 * x])))
    for level, (height, width) in enumerate([(101, 151), (51, 76), (26, 38)]):
        rows = [sorted(tmp_path.glob(f"t/{level}-*-{row}.jpg")) for row in range(-(-height // 32))]
        whole = np.vstack([np.hstack([Image.open(path) for path in row]) for row in rows])
        assert whole.shape == (height, width, 3)
        assert np.allclose(whole[20, 30], (30 << level, 20 << level, 0), atol=6)


def test_a_hairline_stays_whole_in_a_reduced_mask():
    reduced = pictures.reduce_mask(np.eye(3001, dtype=bool), (700, 700))
    assert np.array_equal(reduced, np.eye(700, dtype=bool))
