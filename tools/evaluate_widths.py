"""Measure how true the widths are, and store the figures that docs/measuring.md quotes.

    python tools/evaluate_widths.py DATA [--only drawn benz gauge-card half-size]

DATA holds DeepCrack, UAV75, photos, widths/benz and widths/gauge-card. Only half-size runs the
network, so only it has to be repeated for new weights. Parts that are not run keep their figures.
"""

import argparse
import csv
import itertools
import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.spatial import KDTree

import fgos
from fgos.io.files import write_json
from fgos.io.guard import check_outputs, guard_outputs
from fgos.io.images import read_image
from fgos.measurement import Crack, draw_centreline, measure_mask, widths
from fgos.measurement.stations import quantiles

RESULTS = Path(__file__).resolve().parents[1] / "results" / "widths.json"
SIDE, FINE = 160, 8  # px of a drawing, and samples to a pixel
DRAWN_WIDTHS = (0.8, 1.2, 1.7, 2.3, 3, 4, 5, 6.5, 8, 9)
FLOORS = (0.03, 0.12, 0.25, 0.4)
BLENDS = {"encoded": 1.0, "linear": 2.2}
BENZ_ROWS, BENZ_MASK_PX = 48, 7

Figures = dict[str, Any]


@dataclass
class Drawing:
    photo: np.ndarray
    mask: np.ndarray
    width: float
    floor: float
    blend: str
    blur: float


def surfaces(data: Path, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Endless crack-free crops of photographs of concrete."""
    sets = (("DeepCrack/train_img", "DeepCrack/train_lab"), ("UAV75/images", "UAV75/masks"))
    for photos, labels in itertools.cycle(sets):
        paths = sorted((data / photos).iterdir())
        while True:
            path = paths[rng.integers(len(paths))]
            label = read_image(data / labels / f"{path.stem}.png")
            top, left = rng.integers(np.array(label.shape[:2]) - SIDE)
            window = np.s_[top : top + SIDE, left : left + SIDE]
            if not label[window].any():
                yield read_image(path)[window]
                break


def draw(
    surface: np.ndarray, width: float, floor: float, blend: str, rng: np.random.Generator
) -> Drawing:
    """A winding crack, blurred and saved as JPEG, under a mask that is too wide and off centre."""
    t = np.linspace(-0.36 * SIDE, 0.36 * SIDE, 60)
    waves = ((rng.uniform(0, 7), rng.uniform(14, 30)), (rng.uniform(0, 0.9), rng.uniform(3, 6)))
    bend = sum(height * np.sin(t / length + rng.uniform(0, 7)) for height, length in waves)
    z = (t + 1j * bend) * np.exp(1j * rng.uniform(0, np.pi)) + (1 + 1j) * SIDE / 2
    line = np.column_stack([z.real, z.imag])
    fine = np.zeros((SIDE * FINE,) * 2, bool)
    draw_centreline(fine, (line + 0.5) * FINE - 0.5, width * FINE)
    cover = cv2.resize(fine.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)

    gamma, blur = BLENDS[blend], rng.uniform(0.5, 1.3)
    values = (surface / np.float32(255)) ** gamma
    inside = values.mean(axis=(0, 1)) * floor**gamma
    if rng.random() < 0.5:  # the surface is blurred with the crack, or keeps its grain
        values = cv2.GaussianBlur(values + cover[..., None] * (inside - values), (0, 0), blur)
    else:
        values = values + cv2.GaussianBlur(cover, (0, 0), blur)[..., None] * (inside - values)
    values = 255 * values.clip(min=0) ** (1 / gamma) + rng.normal(0, 1.5, values.shape)
    quality = (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 96)))
    jpeg = cv2.imencode(".jpg", values.clip(0, 255).round().astype(np.uint8)[..., ::-1], quality)[1]

    mask = np.zeros((SIDE, SIDE), bool)
    draw_centreline(mask, line + rng.uniform(-1.5, 1.5, 2), max(3, width * rng.uniform(1, 4)))
    photo = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))[..., ::-1]
    return Drawing(photo, mask, width, floor, blend, blur)


def drawings(data: Path, seed: int, repeats: int) -> list[Drawing]:
    rng = np.random.default_rng(seed)
    cases = list(itertools.product(DRAWN_WIDTHS, FLOORS, BLENDS)) * repeats
    return [draw(s, *case, rng) for case, s in zip(cases, surfaces(data, rng), strict=False)]


def errors(found: np.ndarray, truth: np.ndarray, uncertainty: np.ndarray) -> Figures:
    return {
        "cases": len(truth),
        "mean_error": round(float(abs(found - truth).mean()), 4),
        "bias": round(float((found - truth).mean()), 4),
        "inside_uncertainty": round(float((abs(found - truth) <= uncertainty).mean()), 3),
        "median_uncertainty": round(float(np.median(uncertainty)), 4),
    }


def readings(cracks: list[Crack]) -> np.ndarray:
    """(2, N) widths and uncertainties. A crack that was not read counts, with the mask's width."""
    return np.array([(c.width_median_px, c.width_uncertainty_px or 0) for c in cracks]).T


def drawn(data: Path) -> Figures:
    """In px. The estimator was developed on seed 0."""
    cases = drawings(data, seed=1, repeats=5)
    cracks = [measure_mask(case.mask, photo=case.photo)[0] for case in cases]
    (found, doubt), truth = readings(cracks), np.array([case.width for case in cases])
    figures: Figures = {"all": errors(found, truth, doubt)}
    for name in ("blend", "floor", "width"):
        values = np.array([getattr(case, name) for case in cases])
        figures[f"by_{name}"] = {
            str(value): errors(*(v[values == value] for v in (found, truth, doubt)))
            for value in np.unique(values)
        }
    of_mask = np.array([crack.mask_width_px for crack in cracks])
    return figures | {"mean_error_of_mask": round(float(abs(of_mask - truth).mean()), 2)}


def benz_picture(data: Path) -> tuple[np.ndarray, np.ndarray, list[dict[str, str]]]:
    """Each profile drawn out into a strip, one below another, with the same mask on its dip."""
    with (data / "widths/benz/profiles.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["photo"] != "DSC07202"]  # bad scale
    photo = np.zeros((len(rows), BENZ_ROWS, 33), np.uint8)
    mask = np.zeros(photo.shape, bool)
    for strip, marked, row in zip(photo, mask, rows, strict=True):
        profile = np.array(row["profile"].split(), float)
        strip[:] = np.pad(profile, (0, 33 - profile.size), "edge").round()
        left = 11 + profile[11:21].argmin() - BENZ_MASK_PX // 2
        marked[4:-4, left : left + BENZ_MASK_PX] = True
    return photo.reshape(-1, 33), mask.reshape(-1, 33), rows


def benz(data: Path) -> Figures:
    """In mm. Each site is measured with the two constants as fitted to the other three."""
    photo, mask, rows = benz_picture(data)
    truth, scale = (np.array([float(r[name]) for r in rows]) for name in ("width_mm", "mm_per_px"))
    site, shipped = np.array([row["site"] for row in rows]), widths.PRIORS

    def measure(**constants: float) -> np.ndarray:
        widths.PRIORS = replace(shipped, **constants)
        try:
            cracks = measure_mask(mask, photo=photo)
        finally:
            widths.PRIORS = shipped
        return readings(sorted(cracks, key=lambda crack: crack.top_px)) * scale

    by_floor = {floor: measure(floor=floor, error_px=0) for floor in (0, 0.05, 0.1, 0.15, 0.2)}

    def fit(used: np.ndarray) -> dict[str, float]:
        floor = min(by_floor, key=lambda value: abs(by_floor[value][0] - truth)[used].mean())
        found, doubt = by_floor[floor]
        lacking = np.sqrt(((found - truth) ** 2 - doubt**2).clip(min=0)) / scale
        # 92%, so that 90% is likely to hold at a site that was not seen.
        error_px = np.quantile(lacking[used], 0.92) / widths.NINE_IN_TEN
        return {"floor": floor, "error_px": round(float(error_px), 2)}

    held_out, sites = np.zeros((2, len(rows))), {}
    for name in np.unique(site).tolist():
        here, constants = site == name, fit(site != name)
        held_out[:, here] = measure(**constants)[:, here]
        sites[name] = errors(held_out[0, here], truth[here], held_out[1, here]) | constants
    found, doubt = measure()
    return {
        "leaving_one_site_out": errors(held_out[0], truth, held_out[1]),
        "by_site": sites,
        "fitted_to_all": fit(np.ones(len(rows), bool)),
        "as_shipped": errors(found, truth, doubt),
    }


def gauge_card(data: Path) -> Figures:
    """In mm. The card is clear and casts shadows, so it tests the order and not the calibration."""
    photo = read_image(data / "widths/gauge-card/card.png")
    with (data / "widths/gauge-card/bars.csv").open(newline="") as file:
        bars = list(csv.DictReader(file))
    scales: dict[str, dict[float, float]] = {}
    for bar in bars:
        x, y, scale, width = (float(bar[k]) for k in ("x_px", "y_px", "mm_per_px", "width_mm"))
        mask = np.zeros(photo.shape[:2], bool)
        draw_centreline(mask, [(x, y - 20), (x, y + 20)], 15)
        found = measure_mask(mask, photo=photo)[0].width_median_px * scale
        scales.setdefault(bar["printed"].split()[1], {})[width] = round(found, 3)
    scales = {unit: dict(sorted(found.items())) for unit, found in scales.items()}
    ordered = [a < b for found in scales.values() for a, b in itertools.pairwise(found.values())]
    return {"neighbours": len(ordered), "in_order": sum(ordered), "printed_and_read": scales}


def change_at_half_size(full: list[Crack], half: list[Crack]) -> list[float] | None:
    """Per cent, of the total length and the median width along it.

    First of all that was detected, and then of the stretches that were detected at both sizes.
    """
    large, small = (
        np.array([s for crack in cracks for s in crack.stations]) for cracks in (full, half)
    )
    if not (full and half):
        return None
    small = small * 2 + (0.5, 0.5, 0, 0, 0, 0)

    def shared(these: np.ndarray, those: np.ndarray) -> np.ndarray:
        distance, nearest = KDTree(those[:, :2]).query(these[:, :2])
        return these[distance < np.hypot(those[nearest, 3] / 2, 4 + these[:, 4] / 2)]

    sets = (large, small, shared(large, small), shared(small, large))
    if not all(map(len, sets)):
        return None
    figures = np.array(
        [(s[:, 3].sum(), quantiles(s[:, 4], s[:, 3], np.zeros(len(s), int))[0, 0]) for s in sets]
    )
    return (100 * figures[1::2] / figures[::2] - 100).ravel().round(1).tolist()


def half_size(data: Path) -> Figures:
    """In per cent: how the figures of ``predict`` change when a photograph is halved."""
    paths = [*sorted((data / "photos").iterdir())]
    paths += sorted((data / "DeepCrack/train_img").iterdir())[::20]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "photos")
        folder.mkdir()
        for path in paths:
            full = read_image(path)[..., ::-1]
            full = full[: len(full) // 2 * 2, : full.shape[1] // 2 * 2]
            half = cv2.resize(full, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            cv2.imwrite(str(folder / f"{path.stem}.full.png"), full)
            cv2.imwrite(str(folder / f"{path.stem}.half.png"), half)
        results = fgos.predict(folder, Path(scratch, "results")).results
        cracks = {result.source.stem: result.cracks for result in results}
    changes = {
        p.name: change_at_half_size(cracks[f"{p.stem}.full"], cracks[f"{p.stem}.half"])
        for p in paths
    }
    table = np.array([change for change in changes.values() if change])
    return {
        "weights": results[0].settings.get("weights"),
        "columns": ["length", "width", "length_found_at_both", "width_found_at_both"],
        "median_change": np.median(table, axis=0).round(1).tolist(),
        "median_size_of_change": np.median(abs(table), axis=0).round(1).tolist(),
        "by_photograph": changes,
    }


PARTS = {"drawn": drawn, "benz": benz, "gauge-card": gauge_card, "half-size": half_size}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of datasets")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--out", type=Path, default=RESULTS)
    arguments = parser.parse_args()
    try:
        check_outputs({"--out": arguments.out})
    except fgos.FGOSError as error:
        parser.error(str(error))
    figures = json.loads(arguments.out.read_text())["parts"] if arguments.out.exists() else {}
    for name in arguments.only:
        figures[name] = PARTS[name](arguments.data)
        print(name, json.dumps(figures[name]))
        with guard_outputs({"--out": arguments.out}):
            write_json(arguments.out, {"format_version": 1, "parts": figures})


if __name__ == "__main__":
    main()
