"""Pictures of a test's predictions."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS
from mmseg.structures import SegDataSample
from PIL import Image

from fgos.io.files import atomic_path
from fgos.io.images import read_image

from ....evaluation.outputs import guarded

FOUND, FALSE, MISSED = (0, 200, 80), (255, 40, 40), (40, 110, 255)


def draw_result(photo: np.ndarray, predicted: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Return (H, 2W, 3) RGB: the photograph at the masks' size (H, W), and beside it the errors."""
    height, width = predicted.shape
    photo = np.asarray(Image.fromarray(photo).resize((width, height), Image.Resampling.BILINEAR))
    marked = photo.copy()
    crack = (label > 0) & (label != 255)
    marked[crack & (predicted == label)] = FOUND
    marked[crack & (predicted != label)] = MISSED
    marked[(label == 0) & (predicted > 0)] = FALSE
    return np.hstack([photo, marked])


def save_picture(path: Path, picture: np.ndarray, sample: Mapping[str, Any]) -> None:
    with guarded("--show-dir", path, sample), atomic_path(path) as partial:
        Image.fromarray(picture).save(partial, compress_level=1)


@HOOKS.register_module()
class PictureHook(Hook):
    """Write ``<stem>.png`` for each test image, at the size at which it is scored.

    ``SegVisualizationHook`` fails unless that is the photograph's own size. The arguments are
    those that MMSegmentation's ``test.py`` sets; the folder defaults to its ``--show-dir``.
    """

    def __init__(
        self,
        draw: bool = False,
        show: bool = False,
        wait_time: float = 0.0,
        out_dir: str | None = None,
    ) -> None:
        self.draw, self.show, self.wait_time, self.out_dir = draw, show, wait_time, out_dir

    def after_test_iter(
        self,
        runner: Runner,
        batch_idx: int,
        data_batch: object = None,
        outputs: Sequence[SegDataSample] = (),
    ) -> None:
        if not self.draw:
            return
        folder = self.out_dir or runner.cfg.get("visualizer", {}).get("save_dir") or runner.log_dir
        for sample in outputs:
            predicted = sample.pred_sem_seg.data[0].cpu().numpy()
            label = sample.gt_sem_seg.data[0].cpu().numpy() if "gt_sem_seg" in sample else predicted
            picture = draw_result(read_image(sample.img_path), predicted, label)
            name = Path(sample.img_path).stem
            save_picture(Path(folder, f"{name}.png"), picture, sample.metainfo)
            if self.show:
                runner.visualizer.show(picture, win_name=name, wait_time=self.wait_time)
