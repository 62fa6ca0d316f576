import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fgos.detection.tiling import LARGE_OVERLAP, LARGE_TILE, large_tile, lay_tiles, predict_tiled

seeded = settings(max_examples=100, derandomize=True, deadline=None)


@seeded
@given(st.integers(1, 3000), st.integers(2, 300), st.floats(0, 0.75))
def test_tiles_overlap_evenly_and_their_weights_sum_to_one(length, tile, share):
    overlap = int(tile * share)
    starts, weights = lay_tiles(length, tile, overlap)
    assert (starts[0], starts[-1] + weights.shape[1]) == (0, length)
    steps = np.diff(starts)
    assert ((steps > 0) & (steps <= tile - overlap)).all()
    assert steps.size == 0 or np.ptp(steps) <= 1
    total = np.zeros(length)
    for start, weight in zip(starts, weights, strict=True):
        total[start : start + tile] += weight
    assert (weights > 0).all()
    np.testing.assert_allclose(total, 1, atol=1e-6)


@seeded
@given(
    size=st.tuples(st.integers(1, 150), st.integers(1, 150)),
    tile=st.tuples(st.integers(16, 64), st.integers(16, 64)),
    overlap=st.integers(0, 10),
    batch=st.integers(1, 9),
)
def test_tiling_does_not_change_a_pointwise_result(size, tile, overlap, batch):
    image = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    progress = []

    def read_rows(top, bottom):
        assert 0 <= top < bottom <= min(size[0], top + tile[0])
        return image[top:bottom]

    def runner(tiles):
        assert len(tiles) <= batch and tiles.shape[1:] == (*tile, 3)
        return tiles[..., 1] / np.float32(255)

    result = predict_tiled(read_rows, size, runner, tile, overlap, batch, progress.append)
    assert np.array_equal(result, image[..., 1])
    assert sum(progress) == result.size


@seeded
@given(st.tuples(st.integers(300, 700), st.integers(300, 700)))
def test_no_seam_shows_where_tiles_disagree_or_fail_at_their_edges(size):
    rng = np.random.default_rng(0)

    def runner(tiles):
        result = np.ones(tiles.shape[:3]) * rng.choice([0.3, 0.7], (len(tiles), 1, 1))
        result[:, [0, -1]] = result[:, :, [0, -1]] = 1
        return result

    image = np.zeros((*size, 3), np.uint8)
    result = predict_tiled(lambda a, b: image[a:b], size, runner, (256, 256), 32, 4)
    inner = result[1:-1, 1:-1].astype(int)
    assert max(abs(np.diff(inner, axis=axis)).max() for axis in (0, 1)) <= 7  # unblended: 102


def test_the_result_does_not_depend_on_the_workers():
    image = np.random.default_rng(0).integers(0, 256, (150, 200, 3), np.uint8)

    def run(workers):
        def runner(tiles):
            return tiles[:, ::-1, :, 0] / np.float32(255)

        rows = lambda top, bottom: image[top:bottom]  # noqa: E731
        return predict_tiled(rows, (150, 200), runner, (48, 48), 8, 2, workers=workers)

    assert np.array_equal(run(1), run(3))


@seeded
@given(st.integers(1, 30_000))
def test_large_tiles_waste_little(length):
    tile, _ = large_tile((length, 1))
    starts, _ = lay_tiles(length, tile, LARGE_OVERLAP)
    assert tile <= LARGE_TILE and tile % 32 == 0
    assert len(starts) * tile <= 1.1 * length + 64
