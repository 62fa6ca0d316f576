import numpy as np
import pytest
import pywt
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mmseg_fgos.ops import dwt, idwt
from mmseg_fgos.ops.haar import low_and_detail, merge_residual

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)
sides = st.integers(1, 19)


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


@seeded
@given(sides, sides)
def test_bands_equal_pywavelets(height, width):
    x = noise(2, height, width, 3)
    low, detail = pywt.dwt2(x.numpy(), "haar", axes=(1, 2))
    np.testing.assert_allclose(dwt(x).numpy(), np.stack([low, *detail], 1), atol=1e-5)


@seeded
@given(sides, sides)
def test_round_trip(height, width):
    x = noise(2, height, width, 3)
    torch.testing.assert_close(idwt(dwt(x), (height, width)), x)


@pytest.mark.parametrize(("line", "lit"), [(np.s_[:, 2], 1), (np.s_[:, :, 2], 2)])
def test_a_horizontal_line_lights_lh_and_a_vertical_one_hl(line, lit):
    x = torch.zeros(1, 8, 8, 1)
    x[line] = 1
    energy = dwt(x).square().sum((0, 2, 3, 4))
    assert energy.nonzero().flatten().tolist() == [0, lit]


@seeded
@given(sides, sides, st.booleans())
def test_the_shortcuts_equal_the_transform(height, width, gated):
    x = noise(2, height, width, 3)
    bands = dwt(x)
    low, detail = low_and_detail(x)
    torch.testing.assert_close(low, bands[:, 0])
    torch.testing.assert_close(detail, bands[:, 1:].sum(1))
    new_low, gate = noise(*low.shape), noise(*low.shape[:3], 1).sigmoid() if gated else None
    kept = bands[:, 1:] * gate[:, None] if gated else bands[:, 1:]
    expected = x + idwt(torch.cat([new_low[:, None], kept], 1), (height, width))
    torch.testing.assert_close(merge_residual(x, low, new_low, gate), expected)
