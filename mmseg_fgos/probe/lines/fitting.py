"""Fitting a line network to cached steps."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from rich.progress import track
from torch import Tensor

from fgos.detection.ribbon import ACROSS, ROWS

from ...engine.training.muon import MuonAdamW
from ...models.losses import mean_on
from ..examples import UNSCORED
from .examples import Steps
from .network import BLACK, LineReader

WINDOWS, WINDOW_STEPS = 24, 40
RATE, WEIGHT_DECAY, WARM_UP = 3e-3, 0.1, 100


def _windows(rng: Generator, sets: Sequence[Steps], shares: Sequence[float]) -> Iterable[Steps]:
    """Runs of steps from anywhere in the sets, read forwards or backwards."""
    for index in rng.choice(len(sets), WINDOWS, p=np.divide(shares, sum(shares))):
        start = rng.integers(len(sets[index].line) - WINDOW_STEPS + 1)
        window = Steps(*(part[start : start + WINDOW_STEPS] for part in sets[index]))
        if rng.random() < 0.5:
            window = Steps(window.strips[::-1, ::-1], *(part[::-1] for part in window[1:]))
        yield window


def _relit(strips: Tensor) -> Tensor:
    """The logarithms of a batch of strips, each window with its own gamma, tint and saturation."""
    count = len(strips)
    saturation = torch.exp(0.3 * torch.randn(count, 1, 1))
    gamma = torch.exp(0.25 * torch.randn(count, 1, 1))
    colours = gamma * (saturation * torch.eye(3) + (1 - saturation) / 3)
    tint = 0.06 * torch.randn(count, 1, 3) + 0.2 * torch.randn(count, 1, 1) + 4.5 * (1 - gamma)
    # As rows of eight pixels: a product with so short a side as three is slow.
    mixing = torch.einsum("ij,bkl->bikjl", torch.eye(8), colours).reshape(count, 24, 24)
    levels = torch.log(strips.float().add_(BLACK)).reshape(count, -1, 24)
    return torch.baddbmm(tint.repeat(1, 1, 8), levels, mixing).reshape(count, -1, ROWS, ACROSS, 6)


def fit(sets: Sequence[Steps], shares: Sequence[float], steps: int, seed: int = 0) -> LineReader:
    """A network trained from random weights, on windows drawn from the sets by their shares."""
    torch.manual_seed(seed)
    rng, network = np.random.default_rng(seed), LineReader()
    network.folds.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = MuonAdamW(network.parameters(), lr=RATE, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / WARM_UP, 1, 1.6 * (1 - step / steps))
    )
    for _ in track(range(steps), "Training"):
        windows = zip(*_windows(rng, sets, shares), strict=True)
        strips, shape, line, target = (torch.from_numpy(np.stack(part)) for part in windows)
        strips[::2] = strips[::2].flip(3)
        logits = network.read(_relit(strips), shape + 0.1 * torch.randn_like(shape), line)
        entropy = F.binary_cross_entropy_with_logits(logits, (target > 0).float(), reduction="none")
        optimiser.zero_grad()
        mean_on(entropy, target != UNSCORED).backward()
        optimiser.step()
        schedule.step()
    return network.eval()
