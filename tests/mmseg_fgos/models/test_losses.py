import math

import pytest
import torch
import torch.nn.functional as F

from mmseg_fgos.models import BCEDiceLoss, PerImageBCEDiceLoss, SkeletonRecallLoss, SoftClDiceLoss
from mmseg_fgos.models.losses import soft_skeleton
from mmseg_fgos.models.mixed_labels import Mark, MixedLabelLoss

LOSSES = [BCEDiceLoss(), BCEDiceLoss(per_image=True), SoftClDiceLoss()]


def line():
    label = torch.zeros(2, 24, 24, dtype=torch.long)
    label[:, 10:13] = 1
    return label


def certain(label):
    return (label[:, None] == 1) * 40.0 - 20


def test_a_value_worked_by_hand():
    label = torch.tensor([[[1, 0], [0, 255]]])
    expected = 2 * math.log(2) + 3 * (1 - (2 * 0.5 + 1) / (1.5 + 1 + 1))
    loss = BCEDiceLoss(bce_weight=2, dice_weight=3)(torch.zeros(1, 1, 2, 2), label)
    assert float(loss) == pytest.approx(expected)


def test_by_image_a_missed_hairline_costs_as_much_as_a_missed_wide_crack():
    label = line()
    label[1, 3:20] = 1
    misses = [certain(label * torch.tensor(found)[:, None, None]) for found in ([0, 1], [1, 0])]
    thin, wide = (PerImageBCEDiceLoss(bce_weight=0)(logits, label) for logits in misses)
    assert [float(thin), float(wide)] == pytest.approx([0.5, 0.5], abs=0.01)
    thin, wide = (BCEDiceLoss(bce_weight=0)(logits, label) for logits in misses)
    assert thin < wide / 5


@pytest.mark.parametrize("loss", LOSSES)
def test_right_is_zero_and_inverted_is_not(loss):
    assert loss(certain(line()), line()) < 1e-4
    assert loss(-certain(line()), line()) > 0.9


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("channels", [1, 2, 3])
@pytest.mark.parametrize("fill", [0, 255])
def test_empty_and_all_ignored_batches_stay_finite(loss, channels, fill):
    logits = (torch.randn(2, channels, 8, 8) * 50).requires_grad_()
    value = loss(logits, torch.full((2, 8, 8), fill))
    value.backward()
    assert value.isfinite()
    assert logits.grad.isfinite().all()
    assert fill == 0 or value == 0


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("ignore_index", [255, 7])
def test_ignored_pixels_get_no_gradient(loss, ignore_index):
    label, logits = line(), torch.randn(2, 1, 24, 24, requires_grad=True)
    label[..., :9] = ignore_index
    loss(logits, label, ignore_index=ignore_index).backward()
    assert not logits.grad[..., :9].any()
    assert logits.grad[..., 9:].any()


@pytest.mark.parametrize("loss", LOSSES)
def test_two_channels_equal_one_on_their_difference(loss):
    logits = torch.randn(2, 2, 24, 24)
    torch.testing.assert_close(loss(logits, line()), loss(logits.diff(dim=1), line()))


def test_cldice_minds_a_gap_more_than_a_ragged_edge():
    broken, ragged = line(), line()
    broken[:, :, 8:12] = 0
    ragged[:, 10, :12] = 0
    assert broken.sum() == ragged.sum()
    loss = SoftClDiceLoss()
    assert loss(certain(broken), line()) > loss(certain(ragged), line()) + 0.03


def pooled_skeleton(x, iterations):
    skeleton = torch.zeros_like(x)
    for _ in range(iterations + 1):
        eroded = -F.max_pool2d(-x, 3, 1, 1)
        ridge = F.relu(x - F.max_pool2d(eroded, 3, 1, 1))
        skeleton, x = skeleton + ridge * (1 - skeleton), eroded
    return skeleton


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_the_soft_skeleton_and_its_gradient_are_those_of_pooling(layout):
    x = torch.linspace(0, 1, 2 * 3 * 17 * 22)[torch.randperm(2 * 3 * 17 * 22)].view(2, 3, 17, 22)
    x, weights = x.contiguous(memory_format=layout).requires_grad_(), torch.randn(x.shape)
    ours, expected = soft_skeleton(x, 3), pooled_skeleton(x, 3)
    assert torch.equal(ours, expected) and torch.equal(soft_skeleton(x.detach(), 3), expected)
    torch.testing.assert_close(*(torch.autograd.grad(y, x, weights) for y in (ours, expected)))


@pytest.mark.parametrize("loss", [*LOSSES, SkeletonRecallLoss()])
def test_labels_may_keep_their_channel_axis(loss):
    label = line()
    label[1] = label[1].T.clone()
    assert float(loss(certain(label), label[:, None])) == pytest.approx(0, abs=1e-4)


def test_skeleton_recall_minds_gaps_and_not_widths():
    thin, broken = line(), line()
    thin[:, [10, 12]] = 0
    broken[..., :6] = 0
    assert float(SkeletonRecallLoss()(certain(thin), line())) == pytest.approx(0, abs=1e-4)
    assert float(SkeletonRecallLoss()(certain(broken), line())) == pytest.approx(0.25, abs=1e-4)


def test_a_loose_label_asks_for_a_crack_but_for_no_width():
    marks = torch.zeros(1, 48, 48, dtype=torch.long)
    marks[:, 16:31], marks[:, 23] = Mark.LOOSE, Mark.LOOSE_SKELETON

    def loss(rows):
        found = torch.zeros_like(marks)
        found[:, rows] = 1
        return float(MixedLabelLoss(loose_weight=1)(certain(found), marks))

    assert loss(slice(18, 19)) == pytest.approx(loss(slice(16, 31))) == pytest.approx(0, abs=1e-4)
    assert loss(slice(0, 0)) == pytest.approx(1, abs=1e-4)
    assert loss(slice(14, 15)) > 1  # outside the label, however near
