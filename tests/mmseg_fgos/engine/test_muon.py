import copy

import pytest
import torch
from torch import nn

from mmseg_fgos.engine.training.muon import MuonAdamW, orthogonalise


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def descend(model, optimiser, steps, scaler=None):
    scaler = scaler or torch.amp.GradScaler("cpu", enabled=False)
    x = torch.arange(2 * 8 * 25.0).square().sin().view(2, 8, 5, 5)
    for _ in range(steps):
        optimiser.zero_grad()
        loss = (model(x) - x.flip(1)).square().mean()
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()
    return loss.item()


@pytest.mark.parametrize("shape", [(16, 144), (64, 16), (24, 24)])
def test_singular_values_come_near_one_and_the_vectors_stay(shape):
    u, _, v = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    inner = u.T @ orthogonalise(u * torch.logspace(3, 1.5, min(shape)) @ v) @ v.T
    assert inner.diagonal().min() > 0.65 and inner.diagonal().max() < 1.25
    torch.testing.assert_close(inner, inner.diagonal().diag(), atol=1e-2, rtol=0)


def test_a_matrix_of_low_rank_keeps_its_rank():
    assert not orthogonalise(torch.zeros(8, 8)).any()
    values = torch.linalg.svdvals(orthogonalise(torch.randn(192, 1) * torch.randn(1152)))
    assert values[0] > 0.65 and values[1] < 0.01


def test_matrices_step_as_in_torch_s_muon_and_vectors_as_in_adamw():
    ours = nn.Linear(48, 16)
    theirs, start = copy.deepcopy(ours), ours.weight.detach().clone()
    settings = dict(lr=0.01, weight_decay=0.5)
    optimisers = [
        MuonAdamW(ours.parameters(), **settings),
        torch.optim.Muon([theirs.weight], momentum=0.9, adjust_lr_fn="match_rms_adamw", **settings),
        torch.optim.AdamW([theirs.bias], **settings),
    ]
    for _ in range(3):
        for a, b in zip(ours.parameters(), theirs.parameters(), strict=True):
            a.grad = torch.randn_like(a)
            b.grad = a.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    assert (ours.weight - theirs.weight).norm() < 0.05 * (theirs.weight - start).norm()
    torch.testing.assert_close(ours.bias, theirs.bias)


def test_it_learns_a_kernel_and_resumes_exactly():
    model = nn.Conv2d(8, 8, 3, padding=1)
    optimiser = MuonAdamW(model.parameters(), lr=0.02, fused=True)
    first = descend(model, optimiser, 1)
    twin = copy.deepcopy(model)
    resumed = MuonAdamW(twin.parameters())
    resumed.load_state_dict(copy.deepcopy(optimiser.state_dict()))
    assert descend(model, optimiser, 60) == descend(twin, resumed, 60) < first / 10


def test_a_step_that_overflows_under_loss_scaling_is_skipped():
    model = nn.Conv2d(8, 8, 3, padding=1)
    before = model.weight.detach().clone()
    model.weight.register_hook(lambda gradient: gradient * torch.inf)
    descend(model, MuonAdamW(model.parameters(), fused=True), 1, torch.amp.GradScaler("cpu"))
    assert torch.equal(model.weight, before)
