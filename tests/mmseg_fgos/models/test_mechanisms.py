import pytest
import torch
from torch import nn

from mmseg_fgos.models import FGOSNet, GFANeck
from mmseg_fgos.models.align import Align
from mmseg_fgos.models.asgp import ASGP, repulsion
from mmseg_fgos.models.fa_block import FABlock
from mmseg_fgos.models.layers import ConvNorm
from mmseg_fgos.models.lgb import GroupedSE
from mmseg_fgos.models.mamba import MambaMixer
from mmseg_fgos.ops import dwt


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("size", [(8, 8), (7, 13), (1, 1)])
def test_zero_offset_is_the_identity(size):
    low, detail = torch.randn(2, 2, *size, 8)
    torch.testing.assert_close(Align(8)(low, detail), low)


@pytest.mark.parametrize("width", [6, 50])
def test_the_largest_offset_is_one_pixel_at_any_size(width):
    align, low = Align(8), torch.randn(1, 5, width, 8)
    align.offset[2].bias.data[0] = 100
    torch.testing.assert_close(align(low, low)[:, :, :-1], low[:, :, 1:], atol=1e-4, rtol=0)


def test_the_start_of_a_sequence_reaches_its_end_but_not_the_reverse():
    mixer = MambaMixer(16)
    x = torch.randn(1, 256, 16, requires_grad=True)
    y = mixer(x)
    (forwards,) = torch.autograd.grad(y[0, -1].sum(), x, retain_graph=True)
    (backwards,) = torch.autograd.grad(y[0, 100].sum(), x)
    assert forwards[0, 0].abs().max() > 1e-7
    assert not backwards[0, 101:].any()


@pytest.mark.parametrize(("band", "reached"), [(1, (0, 3)), (2, (3, 0))])
def test_lh_is_mixed_along_rows_and_hl_down_columns(band, reached):
    class ThreeStepsLater(nn.Module):
        def forward(self, x):
            return x.roll(3, 1)

    bands = torch.zeros(1, 4, 5, 6, 4)
    bands[0, band, 0, 0] = 1
    mixed = FABlock(4, ThreeStepsLater(), "aligned", False, True, "E").scan_bands(bands)
    assert mixed[..., 0].nonzero().tolist() == [[0, band, *reached]]


def probes(**settings):
    """An ASGP whose learnt step is zero, which leaves the two forces."""
    asgp = ASGP(8, **settings)
    for parameter in asgp.move.parameters():
        nn.init.zeros_(parameter)
    return asgp


def test_probes_climb_a_ridge():
    y = (2 * torch.arange(32) + 1) / 32 - 1
    ridge = torch.exp(-((y - 0.2) ** 2) / 0.5)[None, None, :, None].expand(1, 1, 32, 32)
    track = probes(spread=0, steps=6).evolve(torch.zeros(1, 32, 32, 8), ridge)
    distances = [float((points[0, 1].detach() - 0.2).abs().mean()) for points in track]
    assert distances == sorted(distances, reverse=True)
    assert distances[-1] < distances[0] / 2
    torch.testing.assert_close(track[-1][0, 0], track[0][0, 0])  # no drift along the ridge


@pytest.mark.parametrize(("spread", "apart"), [(0.05, True), (0.0, False)])
def test_crowded_probes_spread_apart(spread, apart):
    asgp = probes(probes=8, spread=spread)
    asgp.position.data = torch.randn(2, 8) * 0.01
    points = asgp.evolve(torch.zeros(1, 8, 8, 8), torch.zeros(1, 1, 8, 8))[-1]
    assert (torch.pdist(points[0].t()).min() > 0.05) == apart


def test_repulsion_is_the_paper_s_truncated_force():
    points = torch.tensor([[[0.0, 0.05, 0.9], [0.0, 0.0, 0.0]]])
    push = 1 - 0.05 / 0.15
    expected = torch.tensor([[[-push, push, 0], [0, 0, 0]]])
    torch.testing.assert_close(repulsion(points, 0.15), expected, atol=1e-3, rtol=0)


def test_coincident_probes_have_a_finite_gradient():
    points = torch.zeros(1, 2, 3, requires_grad=True)
    (repulsion(points, 0.15) * torch.randn(1, 2, 3)).sum().backward()
    assert points.grad.isfinite().all()


def test_the_gate_can_open_and_close():
    asgp, low = ASGP(8), torch.zeros(1, 16, 16, 8)
    asgp.query.data[:] = 1
    low[0, 8] = 5
    gate = asgp(low)[0][0, ..., 0]
    assert gate[8].min() > 0.6
    assert gate[:8].max() < 0.05


@pytest.mark.parametrize(
    ("closing_gate", "bias", "gain"),
    [(False, -1e3, 1), (False, 1e3, 2), (True, -1e3, 0), (True, 1e3, 1)],
)
def test_only_a_closing_gate_removes_detail(closing_gate, bias, gain):
    block = FGOSNet(widths=[8], depths=[1], lgb_policy="E", closing_gate=closing_gate).stages[0][0]
    block.norm = nn.Identity()
    block.asgp.value.bias.data[:] = bias
    x = torch.randn(2, 8, 10, 8)
    torch.testing.assert_close(dwt(block(x))[:, 1:], gain * dwt(x)[:, 1:])


def test_grouped_excitation_keeps_groups_apart():
    jacobian = torch.autograd.functional.jacobian(GroupedSE(128), torch.randn(1, 128))[0, :, 0]
    group = torch.arange(128) // 8
    assert jacobian.any()
    assert not jacobian[group[:, None] != group].any()


@pytest.mark.parametrize(("kernel", "groups"), [(1, 1), (3, 1), (3, 4)])
@pytest.mark.parametrize("training", [True, False])
def test_conv_norm_equals_its_parts(kernel, groups, training):
    layer, x = ConvNorm(4, 4, kernel, groups=groups), torch.randn(2, 4, 5, 6)
    for tensor in (layer[1].weight, layer[1].bias, layer[1].running_mean, layer[1].running_var):
        nn.init.uniform_(tensor, 0.5, 2)
    layer.train(training)
    torch.testing.assert_close(layer(x), layer[1](layer[0](x)).relu())


def test_the_neck_equals_gating_after_upsampling():
    neck = GFANeck([4, 6], 8).eval()
    levels = [torch.randn(2, 4, 8, 8), torch.randn(2, 6, 2, 2)]
    expected = sum(
        gate(nn.functional.interpolate(project(x), (8, 8), mode="bilinear"))
        for x, project, gate in zip(levels, neck.projections, neck.gates, strict=True)
    )
    torch.testing.assert_close(neck(levels)[0], expected)
