import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmseg_fgos.ops import orders


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(st.integers(1, 40), st.integers(1, 40), st.booleans(), st.sampled_from([1, 4]))
@pytest.mark.parametrize("scan", orders.SCANS)
def test_each_pass_is_a_permutation_that_the_inverse_undoes(scan, height, width, both, bands):
    layout = scan, both, bands, height, width
    order, pixels = orders.scan_order(*layout), np.arange(bands * height * width)
    assert len(order) == orders.pass_count(scan, both)
    assert (np.sort(order) == pixels).all()
    assert (order // (height * width) == pixels // (height * width)).all()  # bands stay apart
    assert (order.ravel()[orders.inverse_order(*layout)] == pixels).all()


@pytest.mark.parametrize("path", [orders.hilbert, orders.snake])
def test_steps_are_adjacent_on_any_rectangle(path):
    for height, width in itertools.product([*range(1, 24), 63, 64, 100], repeat=2):
        y, x = np.divmod(path(height, width), width)
        assert (abs(np.diff(y)) + abs(np.diff(x)) == 1).all(), (height, width)


def test_hilbert_finishes_each_square_before_it_leaves():
    y, x = np.divmod(orders.hilbert(16, 16), 16)
    for side in (2, 4, 8):
        squares = (y // side * 16 + x // side).reshape(-1, side * side)
        assert (squares == squares[:, :1]).all()


@pytest.mark.parametrize(("scan", "along_rows", "down"), [("aligned", 1, 2), ("swapped", 2, 1)])
def test_lh_runs_along_rows_unless_swapped(scan, along_rows, down):
    paths = orders.scan_order(scan, False, 4, 2, 3).reshape(4, 6) % 6
    assert paths[along_rows].tolist() == [0, 1, 2, 3, 4, 5]
    assert paths[down].tolist() == [0, 3, 1, 4, 2, 5]


def test_cross_scan_has_four_directions():
    paths = orders.scan_order("cross", False, 1, 2, 2).tolist()
    assert paths == [[0, 1, 2, 3], [0, 2, 1, 3], [3, 2, 1, 0], [3, 1, 2, 0]]
