"""Making each epoch's randomness depend on the seed and the epoch alone."""

import random

import numpy as np
import torch
from mmengine.dataset import worker_init_fn
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS


@HOOKS.register_module()
class EpochSeedHook(Hook):
    """Reseed before each epoch, so that a resumed run draws what an unbroken one would have."""

    def before_train_epoch(self, runner: Runner) -> None:
        entropy = np.random.SeedSequence([runner.seed, runner.epoch, runner.rank])
        seed = int(entropy.generate_state(1)[0])
        random.seed(seed)
        np.random.seed(seed)
        torch.manual_seed(seed)
        # MMEngine gives a loader's workers the same seed whenever they start, which repeats the
        # augmentation after a resume. Without it, torch derives theirs from the seed above.
        loader = runner.train_dataloader
        if getattr(loader.worker_init_fn, "func", None) is worker_init_fn:
            loader.worker_init_fn = None
