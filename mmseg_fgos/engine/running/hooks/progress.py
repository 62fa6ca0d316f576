"""Progress and time left on the console, in place of the log that goes to the file."""

import logging
import time
from datetime import timedelta

from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from ..steps import StepTrainLoop

_SECONDS_BETWEEN_LINES = 60  # within a long epoch, where there is no terminal to draw a bar on


def console_handlers(logger: logging.Logger) -> list[logging.Handler]:
    return [handler for handler in logger.handlers if not isinstance(handler, logging.FileHandler)]


@HOOKS.register_module()
class ProgressHook(Hook):
    """Print a line for each epoch, and on a terminal a bar, with loss, score and time left."""

    priority = "LOWEST"  # after the checkpoint hook has settled the best score

    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._levels: dict[logging.Handler, int] = {}

    @master_only
    def before_train(self, runner: Runner) -> None:
        self._levels = {handler: handler.level for handler in console_handlers(runner.logger)}
        for handler, level in self._levels.items():
            handler.setLevel(max(level, logging.WARNING))
        self._console = Console(markup=False, highlight=False, soft_wrap=True)
        self._in_steps = isinstance(runner.train_loop, StepTrainLoop)
        reached = f"step {runner.iter}" if self._in_steps else f"epoch {runner.epoch}"
        state = f"Resuming after {reached}" if runner.iter else "Training"
        length = f"for {runner.max_iters} steps" if self._in_steps else "an epoch"
        self._console.print(
            f"{state}: {len(runner.train_dataloader.dataset)} samples {length}, on "
            f"{next(runner.model.parameters()).device}. Log: {runner.logger.log_file}"
        )
        self._first_iter = self._printed_iter = runner.iter
        self._started = self._printed_at = time.monotonic()
        self._start_bar("training", runner.max_iters, runner.iter)

    @master_only
    def after_train_iter(self, runner: Runner, batch_idx: int, **kwargs: object) -> None:
        done = runner.iter + 1
        if done == self._first_iter + 1:
            self._started = time.monotonic()  # the first step may have compiled kernels
        if self._bar is not None:
            self._bar.update(self._task, completed=done, left=self._left(runner, done))
        elif time.monotonic() - self._printed_at > _SECONDS_BETWEEN_LINES:
            self._print(runner, f"step {done}/{runner.max_iters}", done)

    @master_only
    def after_val_epoch(self, runner: Runner, metrics: dict | None = None) -> None:
        if self._levels and metrics:
            name = runner.cfg.get("default_hooks", {}).get("checkpoint", {}).get("save_best")
            name = name if name in metrics else "mIoU" if "mIoU" in metrics else next(iter(metrics))
            best = runner.message_hub.get_info("best_score")
            score = f"val {name} {metrics[name]:.2f}"
            self._print_epoch(runner, score if best is None else f"{score} (best {best:.2f})")

    @master_only
    def before_train_epoch(self, runner: Runner) -> None:
        self._print_epoch(runner)  # for an epoch that was not validated

    @master_only
    def after_train(self, runner: Runner) -> None:
        self._print_epoch(runner)
        self.close()

    @master_only
    def before_test(self, runner: Runner) -> None:
        self._console = Console()
        self._start_bar("testing", len(runner.test_dataloader), 0)

    def after_test_iter(self, runner: Runner, batch_idx: int, **kwargs: object) -> None:
        if self._bar is not None:
            self._bar.advance(self._task)

    def after_test(self, runner: Runner) -> None:
        self.close()

    def close(self) -> None:
        """Give the console back; also called when a run ends in an error."""
        if self._bar is not None:
            self._bar.stop()
        for handler, level in self._levels.items():
            handler.setLevel(level)
        self._bar, self._levels = None, {}

    def _start_bar(self, label: str, total: int, done: int) -> None:
        if self._console.is_terminal:
            columns = (label, BarColumn(), TaskProgressColumn(), TextColumn("{task.fields[left]}"))
            self._bar = Progress(
                *columns, console=self._console, transient=True, refresh_per_second=2
            )
            self._task = self._bar.add_task(label, total=total, completed=done, left="")
            self._bar.start()

    def _left(self, runner: Runner, done: int) -> str:
        timed = done - self._first_iter - 1
        if not timed:
            return ""
        pace = (time.monotonic() - self._started) / timed
        return f"{timedelta(seconds=round(pace * (runner.max_iters - done)))} left"

    def _print_epoch(self, runner: Runner, score: str = "") -> None:
        if runner.iter != self._printed_iter:
            self._printed_iter = runner.iter
            place = f"epoch {runner.epoch}/{runner.max_epochs}"
            step = f"step {runner.iter}/{runner.max_iters}"
            self._print(
                runner, place if runner.epoch and not self._in_steps else step, runner.iter, score
            )

    def _print(self, runner: Runner, place: str, done: int, score: str = "") -> None:
        losses = runner.message_hub.log_scalars.get("train/loss")
        window = max(len(runner.train_dataloader) // 10, 1)
        loss = f"loss {losses.mean(window):.4f}" if losses is not None else ""
        self._console.print("  ".join(filter(None, (place, loss, score, self._left(runner, done)))))
        self._printed_at = time.monotonic()
