"""Fitting a probe to cached examples."""

import math
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from fgos.detection.probe import LAYERS, Probe

from ..models.losses import mean_on
from .examples import UNSCORED, Examples

BATCH = 16


def _network(start: Probe) -> tuple[nn.Module, list[nn.Conv2d]]:
    layers = [
        nn.Conv2d(inputs, outputs, side, padding=side // 2, padding_mode="replicate")
        for outputs, inputs, side in LAYERS
    ]
    for layer, (kernel, bias) in zip(layers, start.layers, strict=False):
        layer.load_state_dict(dict(weight=torch.from_numpy(kernel), bias=torch.from_numpy(bias)))
    network = nn.Sequential(layers[0], nn.ReLU(), nn.Dropout(0.1), layers[1], nn.ReLU(), layers[2])
    return network, layers


def fit(start: Probe, examples: Examples, epochs: int, lr: float, seed: int = 0) -> Probe:
    """``start`` trained further; one without layers starts from random weights."""
    torch.manual_seed(seed)
    network, layers = _network(start)
    tokens, targets = map(torch.from_numpy, examples)
    steps = epochs * math.ceil(len(tokens) / BATCH)
    optimiser = torch.optim.AdamW(network.parameters(), lr, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 20, 1 - step / steps)
    )
    for _ in range(epochs):
        for batch in torch.randperm(len(tokens)).split(BATCH):
            x, target = tokens[batch].float(), targets[batch]
            x *= F.dropout(torch.ones(len(batch), 1, 1, x.shape[3]), 0.1)
            logits = network(x.permute(0, 3, 1, 2))[:, 0]
            entropy = F.binary_cross_entropy_with_logits(
                logits, (target > 0).float(), reduction="none"
            )
            optimiser.zero_grad()
            mean_on(entropy, target != UNSCORED).backward()
            optimiser.step()
            schedule.step()
    states = [layer.state_dict() for layer in layers]
    return replace(start, layers=[(s["weight"].numpy(), s["bias"].numpy()) for s in states])


def score(probe: Probe, examples: Examples) -> tuple[float, float]:
    """The percentages of crack cells, and of sound cells, that the probe is sure are cracks."""
    logits = np.concatenate([probe(tokens[None].astype("f")) for tokens in examples.tokens])
    sure = logits > math.log(probe.keep / (1 - probe.keep))
    cracked, sound = (examples.targets == value for value in (1, 0))
    return 100 * sure[cracked].sum() / max(cracked.sum(), 1), 100 * sure[sound].sum() / max(
        sound.sum(), 1
    )
