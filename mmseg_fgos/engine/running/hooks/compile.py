"""``torch.compile`` for the network's training pass."""

import os
import shutil
from collections.abc import Callable
from typing import Any

import torch
from mmengine.device import get_device
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS
from torch import nn

from fgos.errors import FGOSError

from .network import segmentor_of


@HOOKS.register_module()
class CompileHook(Hook):
    """Compile the backbone, neck and head; keyword arguments go to ``torch.compile``.

    MMEngine's ``compile`` takes in the whole step, whose data samples break the graph.
    Validation stays eager, since every new image size would be compiled anew.
    """

    def __init__(self, **options: Any) -> None:
        compilers = (os.environ.get("CXX", "g++"), "clang++", "cl")
        needs_compiler = get_device() == "cpu" and options.get("backend", "inductor") == "inductor"
        if needs_compiler and not any(map(shutil.which, compilers)):
            raise FGOSError(
                "--compile needs a C++ compiler on a CPU. Install g++, or leave it out."
            )
        self.options = {"dynamic": False, **options}
        self._parts: list[nn.Module] = []

    def before_train(self, runner: Runner) -> None:
        parts = (
            getattr(segmentor_of(runner), n, None) for n in ("backbone", "neck", "decode_head")
        )
        self._parts = [part for part in parts if part is not None]
        runner.logger.warning("Compiling the network: the first step will take minutes.")
        for part in self._parts:
            part.forward = self._compiled_in_training(part)

    def after_train(self, runner: Runner) -> None:
        for part in self._parts:
            vars(part).pop("forward", None)

    def _compiled_in_training(self, part: nn.Module) -> Callable:
        eager = part.forward
        compiled = torch.compile(eager, **self.options)
        return lambda *args, **kwargs: (compiled if part.training else eager)(*args, **kwargs)
