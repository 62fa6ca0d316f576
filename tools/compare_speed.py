"""Time ``fgos predict`` from start to report, against an older checkout in the same run.

    python tools/compare_speed.py wall.jpg --old ../older-checkout --json speed.json

Both sides are fresh processes of this Python on the same cores, with their own shipped weights and
default scales. They take turns, after a warm-up that fills Numba's and the disk's caches. The
pictures are the photograph resized. Needs Linux or macOS, and an idle machine.
"""

import argparse
import csv
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from fgos.errors import FGOSError
from fgos.io.files import write_json
from fgos.io.guard import check_outputs, guard_outputs

CHECKOUT = Path(__file__).resolve().parents[1]
SIZES = {"small": (480, 640), "12 MP": (3000, 4000), "50 MP": (5774, 8660)}
OLD, ALONE, SECOND = "old", "new, no second opinion", "new, second opinion"
PLAN = {"small": (OLD, ALONE), "12 MP": (OLD, ALONE, SECOND), "50 MP": (SECOND,)}


def write_pictures(photograph: Path, paths: dict[str, Path]) -> None:
    from PIL import Image

    from fgos.io.images import read_image, resize_image

    pixels = read_image(photograph)
    for name, path in paths.items():
        Image.fromarray(resize_image(pixels, SIZES[name])).save(path, quality=92)


def predict(side: str, picture: Path, old: Path) -> dict[str, float]:
    """One run into a new folder: its seconds, peak memory and cracks."""
    package, checkout = ("mmseg_fgos", old) if side == OLD else ("fgos", CHECKOUT)
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile("w+") as log:
        command = [sys.executable, "-m", package, "predict", str(picture), "--out", out]
        command += ["--no-second-opinion"] * (side == ALONE)
        env = os.environ | {"PYTHONPATH": str(checkout), "PYTHONDONTWRITEBYTECODE": ""}
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=picture.parent, env=env, stdout=log, stderr=log)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        log.seek(0)
        if child.returncode:
            raise FGOSError(f"{' '.join(command)} failed:\n{log.read()}")
        with Path(out, "summary.csv").open(encoding="utf-8-sig", newline="") as file:
            (row,) = csv.DictReader(file)
        if side == SECOND and row["second_opinion"] != "used":
            raise FGOSError(f"The second opinion did not run ({row['second_opinion']}).")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return dict(seconds=seconds, peak_mb=peak / 1e6, cracks=int(row["cracks"]))


def compare(photograph: Path, old: Path, repeats: int, folder: Path) -> list[dict[str, Any]]:
    paths = {name: folder / f"{size[1]}.jpg" for name, size in SIZES.items()}
    # In another process, because a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_pictures, photograph, paths).result()
    for side in (OLD, SECOND):
        predict(side, paths["small"], old)
    rows = []
    for name, sides in PLAN.items():
        count = repeats if OLD in sides else 1
        rounds = [[predict(side, paths[name], old) for side in sides] for _ in range(count)]
        times: dict[str, float] = {}
        for side, runs in zip(sides, zip(*rounds, strict=True), strict=True):
            times[side] = statistics.median(run["seconds"] for run in runs)
            row: dict[str, Any] = dict(picture=name, side=side, seconds=round(times[side], 2))
            row["peak_mb"] = round(max(run["peak_mb"] for run in runs))
            row["cracks"] = runs[0]["cracks"]
            if OLD in times and side != OLD:
                row["times_as_fast"] = round(times[OLD] / times[side], 2)
            print("  ".join(f"{key}: {value}" for key, value in row.items()), flush=True)
            rows.append(row)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photograph", type=Path, help="one with cracks")
    parser.add_argument("--old", type=Path, required=True, metavar="DIR", help="the older checkout")
    parser.add_argument("--repeats", type=int, default=3, help="timed rounds (default: 3)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    args = parser.parse_args()
    if args.repeats < 1 or not (args.old / "mmseg_fgos").is_dir():
        parser.error("--old must be a checkout of this project, and --repeats at least 1")
    try:
        check_outputs({"--json": args.json})
        with tempfile.TemporaryDirectory() as folder:
            rows = compare(args.photograph, args.old.resolve(), args.repeats, Path(folder))
    except FGOSError as error:
        sys.exit(str(error))
    if args.json:
        setting = dict(photograph=args.photograph.name, repeats=args.repeats, cores=os.cpu_count())
        with guard_outputs({"--json": args.json}):
            write_json(args.json, dict(format_version=1, **setting, rows=rows))


if __name__ == "__main__":
    main()
