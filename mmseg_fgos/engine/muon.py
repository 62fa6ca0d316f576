"""An optimiser that learns more from each step, for runs whose steps are few."""

from collections.abc import Iterable
from typing import Any

import torch
from mmseg.registry import OPTIMIZERS
from torch import Tensor

# Thinner matrices, such as a stem's or a classifier's, have too few directions to even out.
MIN_SIDE = 8
_ADAM_RMS = 0.2
_POLYNOMIAL = (3.4445, -4.775, 2.0315)


def orthogonalise(matrix: Tensor, steps: int = 5) -> Tensor:
    """Bring the singular values near 1, by Newton-Schulz iteration, and keep the vectors."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T, steps).T
    a, b, c = _POLYNOMIAL
    x = matrix / matrix.norm().clamp_min(1e-12)
    # Each step multiplies x by a polynomial in x xᵀ, so only that small square need be updated.
    gram, product = x @ x.T, None
    for left in reversed(range(steps)):
        factor = torch.addmm(gram, gram, gram, beta=b, alpha=c)
        factor.diagonal().add_(a)
        product = factor if product is None else factor @ product
        gram = factor @ gram @ factor if left else gram
    return x if product is None else product @ x


def _is_matrix(parameter: Tensor) -> bool:
    return parameter.ndim > 1 and min(len(parameter), parameter[0].numel()) >= MIN_SIDE


@OPTIMIZERS.register_module()
class MuonAdamW(torch.optim.AdamW):
    """Muon for matrices and convolution kernels, and AdamW for the other parameters.

    Muon steps along the orthogonalised momentum. Its steps are scaled to the usual size of
    AdamW's, so one learning rate and one weight decay serve both. Torch's own ``Muon`` takes
    neither kernels nor vectors, and computes in bfloat16, which is slow on most CPUs.
    """

    def __init__(self, params: Iterable[Any], **options: Any) -> None:
        super().__init__(params, **options)
        # With `fused`, a GradScaler would leave unscaling and skipping to AdamW's kernel.
        self._step_supports_amp_scaling = False

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        taken = {}
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None and _is_matrix(parameter):
                    self._muon_step(parameter, group)
                    taken[parameter], parameter.grad = parameter.grad, None  # AdamW skips it
        super().step()
        for parameter, gradient in taken.items():
            parameter.grad = gradient

    def _muon_step(self, parameter: Any, group: dict[str, Any]) -> None:
        state, beta = self.state[parameter], group["betas"][0]
        if not state:  # AdamW expects a step count in any state that it loads
            state.update(step=torch.tensor(0.0), exp_avg=torch.zeros_like(parameter))
        momentum = state["exp_avg"].lerp_(parameter.grad, 1 - beta)
        update = orthogonalise(parameter.grad.lerp(momentum, beta).flatten(1))
        parameter.mul_(1 - group["lr"] * group["weight_decay"])
        rate = group["lr"] * _ADAM_RMS * max(update.shape) ** 0.5
        parameter.sub_(update.reshape_as(parameter), alpha=rate)
