"""Training for a number of steps, whatever the size of the dataset."""

import math
from collections.abc import Iterator, Sized
from typing import Any

import numpy as np
from mmengine.dist import get_dist_info
from mmengine.runner import EpochBasedTrainLoop, Runner
from mmseg.registry import DATA_SAMPLERS, LOOPS
from torch.utils.data import Sampler

from fgos.errors import FGOSError

_VALIDATIONS = 10


@DATA_SAMPLERS.register_module()
class StreamSampler(Sampler):
    """Give the stretch ``span`` of an endless stream of passes over the dataset.

    The processes of a distributed run take turns at the stream, and ``span`` counts one's own.
    """

    def __init__(self, dataset: Sized, shuffle: bool = True, seed: int | None = None) -> None:
        self.size, self.shuffle, self.seed = len(dataset), shuffle, seed or 0
        self.span = range(self.size)

    def __len__(self) -> int:
        return len(self.span)

    def __iter__(self) -> Iterator[int]:
        rank, processes = get_dist_info()
        current, order = -1, np.arange(self.size)
        for position in self.span:
            number, place = divmod(position * processes + rank, self.size)
            if self.shuffle and number != current:
                current = number
                order = np.random.default_rng([self.seed, number]).permutation(self.size)
            yield int(order[place])


@LOOPS.register_module()
class StepTrainLoop(EpochBasedTrainLoop):
    """Take ``max_iters`` full batches, in rounds that the hooks see as epochs.

    ``IterBasedTrainLoop`` resumes by loading every earlier batch, and not to the same result.
    Schedulers count in steps here, with ``by_epoch=False``.

    Args:
        round_iters: Steps between two writes of ``last.pth``.
        val_interval: Rounds between two validations. By default a run has about ten.
    """

    def __init__(
        self,
        runner: Runner,
        dataloader: dict[str, Any],
        max_iters: int,
        round_iters: int = 100,
        val_interval: int | None = None,
    ) -> None:
        sampler = dataloader.get("sampler") or {}
        if min(max_iters, round_iters) < 1:
            raise FGOSError("train_cfg.max_iters and train_cfg.round_iters must be at least 1.")
        stock = sampler.get("type", "DefaultSampler") in ("DefaultSampler", "InfiniteSampler")
        if not stock or dataloader.get("batch_sampler"):
            raise FGOSError("--steps would replace the config's own sampler. Use --epochs.")
        stream = dict(type=StreamSampler, shuffle=sampler.get("shuffle", True))
        rounds = math.ceil(max_iters / round_iters)
        interval = val_interval or math.ceil(rounds / _VALIDATIONS)
        super().__init__(runner, {**dataloader, "sampler": stream}, rounds, val_interval=interval)
        self._max_iters, self.round_iters = max_iters, round_iters
        self._select_round()

    def rounds_after(self, steps: int) -> int:
        """The rounds that are complete after ``steps``, which another run may have taken."""
        return self.max_epochs if steps >= self.max_iters else steps // self.round_iters

    def _select_round(self) -> None:
        stop = min((self.epoch + 1) * self.round_iters, self.max_iters)
        batch = self.dataloader.batch_size
        self.dataloader.sampler.span = range(self.iter * batch, stop * batch)

    def run_epoch(self) -> None:
        self._select_round()
        super().run_epoch()
