"""The running statistics of batch norms, across processes and in fine-tuning."""

from mmengine.hooks import Hook, SyncBuffersHook
from mmengine.runner import Runner
from mmseg.registry import HOOKS
from torch.nn.modules.batchnorm import _BatchNorm


@HOOKS.register_module()
class EMASyncBuffersHook(SyncBuffersHook):
    """``SyncBuffersHook``, which here also covers the averaged buffers that get validated."""

    priority = "BELOW_NORMAL"  # after EMAHook has swapped them in

    def before_val_epoch(self, runner: Runner) -> None:
        self.called_in_train = False
        super().before_val_epoch(runner)


@HOOKS.register_module()
class FrozenNormHook(Hook):
    """Train with the batch norms' stored statistics, and leave those as they are.

    A few photographs of one wall would otherwise replace the statistics of all other surfaces
    within some twenty steps, whatever the learning rate.
    """

    def before_train(self, runner: Runner) -> None:
        self._norms = [part for part in runner.model.modules() if isinstance(part, _BatchNorm)]

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: object = None) -> None:
        for norm in self._norms:
            norm.eval()
