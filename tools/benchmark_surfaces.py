"""Time the joining of overlapping photographs, beside the detection of their cracks.

    python tools/benchmark_surfaces.py scratch/ --count 200 --side 4000

It draws one long wall and tilted views of it that overlap by half, with their masks. The masks are
measured, so that only one photograph goes through the network. Times are CPU seconds. Needs Linux.
"""

import argparse
import math
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np

from fgos import Detector, Job, measure
from fgos.io.sources import Photograph
from fgos.site.overlaps import Overlaps
from fgos.site.schedule import read_schedule

VIEW = np.array([1200, 900])  # px of the wall


def draw_job(folder: Path, count: int, side: int) -> float:
    """Returns the true length of its cracks, in px of the wall."""
    rng, rows = np.random.default_rng(0), math.ceil(math.sqrt(count / 2))
    width, height = (np.array([math.ceil(count / rows), rows]) + 2) * VIEW // 2
    wall, cracks = np.full((height, width), 85, np.uint8), np.zeros((height, width), np.uint8)
    for step in (2, 5, 12, 30):
        grain = rng.integers(0, 40, (height // step, width // step), np.uint8)
        wall += cv2.resize(grain, (width, height), interpolation=cv2.INTER_CUBIC)
    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
    middles = [(np.array(divmod(number, rows)) + 1.5) * VIEW / 2 for number in range(count)]
    length = 0.0
    for middle in middles:
        for offset in (-110, 110):
            steps = np.column_stack([np.full(40, 11), rng.normal(0, 5, 40)])
            line = (middle + (-220, offset) + steps.cumsum(axis=0)).astype(np.int32)
            cv2.polylines(cracks, [line], False, (255,), 3)
            length += cv2.arcLength(line, False)
    wall[cracks > 0] = 50
    size = side, side * 3 // 4
    for number, middle in enumerate(middles):
        corners = middle + (square + rng.uniform(-0.03, 0.03, (4, 2)) * bool(number)) * VIEW
        matrix = cv2.getPerspectiveTransform(
            corners.astype("f4"), ((square + 0.5) * size).astype("f4")
        )
        for kind, ending, pixels in (("photos", "jpg", wall), ("masks", "png", cracks)):
            view = cv2.warpPerspective(pixels, matrix, size)
            view = cv2.merge([view] * 3) if kind == "photos" else cv2.inRange(view, 128, 255)
            (folder / kind).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(folder / kind / f"{number}.{ending}"), view)
    with patch.object(Overlaps, "find"):
        measure(folder / "masks", folder / "results", photos=folder / "photos")
    return length


def timed(what: str, step: Callable[[], Any]) -> Any:
    start = time.process_time()
    value = step()
    print(f"{what}: {time.process_time() - start:.2f} s", flush=True)
    return value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path, help="a new folder, for the pictures and results")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--side", type=int, default=4000, help="px of a photograph's longer side")
    args = parser.parse_args()
    args.folder.mkdir(parents=True)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # whose memory is not counted
        length = pool.submit(draw_job, args.folder, args.count, args.side).result()

    job = Job(args.folder / "results")
    timed(f"Comparing {args.count} photographs", Overlaps(job).find)
    schedule = timed("The first schedule", lambda: read_schedule(job))
    timed("The same, opened again", lambda: read_schedule(Job(job.out)))
    job.edit("0", "note", text="Seen", crack=1)
    timed("After an edit", lambda: read_schedule(job))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")
    job.edit("0", "scale", mm_per_px=VIEW[0] / args.side)
    total = read_schedule(job).total()
    print(f"Surfaces: {len(schedule.surfaces)}. Cracks: {total.count} of {2 * args.count}.")
    print(
        f"Their length, by the scale in one corner: {(total.amount or 0) / length:.1%} of the truth"
    )
    detector, photograph = Detector(second_opinion=False), Photograph(args.folder / "photos/0.jpg")
    timed(
        "Detection in one photograph, with no second opinion", lambda: detector.detect(photograph)
    )


if __name__ == "__main__":
    main()
