"""Time ``fgos predict`` from start to report, against a released checkout in the same run.

    python tools/compare_speed.py data/CrackSight/images --against ../released --json speed.json

Both sides are fresh processes of this Python on the same cores, with their own shipped weights and
default settings. They take turns, after a warm-up that fills the disk's cache. The jobs are twenty
of the folder's photographs, evenly spaced by name, and the first of them resized to 0.3 and to 50
megapixels. Needs Linux or macOS, and an idle machine.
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
from fgos.io.guard import guard_outputs
from fgos.io.listing import IMAGE_SUFFIXES, list_files

CHECKOUT = Path(__file__).resolve().parents[1]
PHOTOGRAPHS = 20
SIZES = {"small": (480, 640), "50 MP": (5774, 8660)}


def write_resized(photograph: Path, path: Path, size: tuple[int, int]) -> None:
    from PIL import Image

    from fgos.io.images import read_image, resize_image

    Image.fromarray(resize_image(read_image(photograph), size)).save(path, quality=92)


def predict(checkout: Path, pictures: list[Path]) -> dict[str, float]:
    """One run into a new folder: what it took, and what it wrote."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        out = Path(folder, "results")
        command = [sys.executable, "-m", "fgos", "predict", *map(str, pictures), "--out", str(out)]
        env = os.environ | {"PYTHONPATH": str(checkout), "PYTHONDONTWRITEBYTECODE": ""}
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        log.seek(0)
        if child.returncode:
            raise FGOSError(f"{' '.join(command)} failed:\n{log.read()}")
        with (out / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        written = sum(path.stat().st_size for path in out.rglob("*"))
    for row in rows:
        if row["second_opinion"].startswith("unavailable"):
            raise FGOSError(f"The second opinion is {row['second_opinion']}")
    return dict(
        seconds=seconds,
        cpu_seconds=usage.ru_utime + usage.ru_stime,
        peak_mb=usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6,
        written_mb=written / 1e6,
        cracks=sum(int(row["cracks"]) for row in rows),
    )


def make_jobs(source: Path, folder: Path) -> dict[str, list[Path]]:
    found = list_files(source.resolve(), IMAGE_SUFFIXES, False)
    if len(found) < PHOTOGRAPHS:
        raise FGOSError(f"{source} has {len(found)} photographs, and {PHOTOGRAPHS} are needed.")
    jobs = {name: [folder / f"{size[1]}.jpg"] for name, size in SIZES.items()}
    # In another process, because a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1) as pool:
        for name, (path,) in jobs.items():
            pool.submit(write_resized, found[0], path, SIZES[name]).result()
    return jobs | {"twenty": [found[n * len(found) // PHOTOGRAPHS] for n in range(PHOTOGRAPHS)]}


def compare(jobs: dict[str, list[Path]], released: Path, repeats: int) -> list[dict[str, Any]]:
    sides = {"released": released.resolve(), "this": CHECKOUT}
    for checkout in sides.values():
        predict(checkout, jobs["small"])
    rows: list[dict[str, Any]] = []
    for job, pictures in jobs.items():
        rounds = [[predict(side, pictures) for side in sides.values()] for _ in range(repeats)]
        before, after = (
            {key: round(statistics.median(run[key] for run in runs), 2) for key in runs[0]}
            for runs in zip(*rounds, strict=True)
        )
        after["times_as_fast"] = round(before["seconds"] / after["seconds"], 2)
        for side, figures in zip(sides, (before, after), strict=True):
            rows.append({"job": job, "side": side, **figures})
            print("  ".join(f"{key}: {value}" for key, value in rows[-1].items()), flush=True)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("photographs", type=Path, help="a folder of large ones, with cracks")
    add("--against", type=Path, required=True, metavar="DIR", help="the released checkout")
    add("--repeats", type=int, default=3, help="timed rounds (default: 3)")
    add("--json", type=Path, metavar="FILE", help="also write the figures here")
    args = parser.parse_args()
    if args.repeats < 1 or not (args.against / "fgos").is_dir():
        parser.error("--against must be a checkout of this project, and --repeats at least 1")
    try:
        with guard_outputs({"--json": args.json}), tempfile.TemporaryDirectory() as folder:
            rows = compare(make_jobs(args.photographs, Path(folder)), args.against, args.repeats)
            if args.json:
                setting = dict(repeats=args.repeats, cores=os.cpu_count())
                write_json(args.json, dict(format_version=2, **setting, rows=rows))
    except FGOSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
