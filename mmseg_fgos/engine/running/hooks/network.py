"""Reaching the segmentor inside a runner."""

from mmengine.model import BaseTTAModel, is_model_wrapper
from mmengine.runner import Runner
from torch import nn


def segmentor_of(runner: Runner) -> nn.Module:
    """Return the runner's model without its distributed and test-time augmentation wrappers."""
    model = runner.model
    while is_model_wrapper(model) or isinstance(model, BaseTTAModel):
        model = model.module
    return model
