"""An optimiser that learns more from each step, for runs whose steps are few."""

from collections import defaultdict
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
    """Bring the singular values of (..., rows, columns) near 1, by Newton-Schulz iteration."""
    if matrix.shape[-2] > matrix.shape[-1]:
        return orthogonalise(matrix.mT, steps).mT
    a, b, c = _POLYNOMIAL
    x = matrix.reshape(-1, *matrix.shape[-2:])
    x = x / torch.linalg.matrix_norm(x, keepdim=True).clamp_min(1e-12)
    # Each step multiplies x by a polynomial in x xᵀ, so only that small square need be updated.
    gram, product = x @ x.mT, None
    for left in reversed(range(steps)):
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        factor.diagonal(dim1=1, dim2=2).add_(a)
        product = factor if product is None else factor @ product
        gram = factor @ gram @ factor if left else gram
    return (x if product is None else product @ x).reshape(matrix.shape)


def _is_matrix(parameter: Tensor) -> bool:
    return parameter.ndim > 1 and min(len(parameter), parameter[0].numel()) >= MIN_SIDE


@OPTIMIZERS.register_module()
class MuonAdamW(torch.optim.AdamW):
    """Muon for matrices and convolution kernels, and AdamW for the other parameters.

    Muon steps along the orthogonalised momentum. Its steps are scaled to the usual size of
    AdamW's, so one learning rate and one weight decay serve both. Torch's own ``Muon`` takes
    neither kernels nor vectors, and computes in bfloat16, which is slow on most CPUs.

    A group with ``muon=False`` is left to AdamW whatever its shapes; ``RoleConstructor`` makes
    such groups.
    """

    def __init__(self, params: Iterable[Any], **options: Any) -> None:
        super().__init__(params, **options)
        # With `fused`, a GradScaler would leave unscaling and skipping to AdamW's kernel.
        self._step_supports_amp_scaling = False

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        taken = {}
        for group in self.param_groups:
            if not group.get("muon", True):
                continue
            by_shape = defaultdict(list)
            for parameter in group["params"]:
                if parameter.grad is not None and _is_matrix(parameter):
                    by_shape[parameter.shape].append(parameter)
            for parameters in by_shape.values():
                self._muon_step(parameters, group)
                for parameter in parameters:
                    taken[parameter], parameter.grad = parameter.grad, None  # AdamW skips it
        super().step()
        for parameter, gradient in taken.items():
            parameter.grad = gradient

    def _muon_step(self, parameters: list[Any], group: dict[str, Any]) -> None:
        """Step parameters of one shape together: on a GPU, each operation costs a launch."""
        for parameter in parameters:
            if not self.state[parameter]:  # AdamW expects a step count in any state that it loads
                fresh = dict(step=torch.tensor(0.0), exp_avg=torch.zeros_like(parameter))
                self.state[parameter].update(fresh)
        beta, gradients = group["betas"][0], [parameter.grad for parameter in parameters]
        momenta = [self.state[parameter]["exp_avg"] for parameter in parameters]
        torch._foreach_lerp_(momenta, gradients, 1 - beta)
        ahead = torch.stack(torch._foreach_lerp(gradients, momenta, beta))
        updates = orthogonalise(ahead.flatten(2))
        rate = group["lr"] * _ADAM_RMS * max(updates.shape[1:]) ** 0.5
        torch._foreach_mul_(parameters, 1 - group["lr"] * group["weight_decay"])
        torch._foreach_sub_(parameters, updates.reshape_as(ahead).unbind(), alpha=rate)
