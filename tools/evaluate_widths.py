"""Measure how true the widths are, and store the figures that docs/measuring.md quotes.

    python tools/evaluate_widths.py DATA [--only drawn benz gauge-card repeats blurred]

DATA holds DeepCrack, UAV75, CrackSight, repeats and widths. Only repeats and blurred run the
network. Parts that are not run keep their figures.
"""

import argparse
import csv
import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.spatial import KDTree

import fgos
from fgos.alignment.alignment import align
from fgos.alignment.features import describe
from fgos.alignment.warp import UNMOVED, Warp
from fgos.io.files import write_json
from fgos.io.guard import check_outputs, guard_outputs
from fgos.io.images import read_image
from fgos.measurement import Crack, draw_centreline, measure_mask, widths
from fgos.measurement.crack import WIDTHS
from fgos.measurement.stations import normals
from fgos.measurement.stretches import Stretches

RESULTS = Path(__file__).resolve().parents[1] / "results" / "widths.json"
SIDE, FINE = 160, 8  # px of a drawing, and samples to a pixel
DRAWN_WIDTHS = (0.8, 1.2, 1.7, 2.3, 3, 4, 5, 6.5, 8, 9)
FLOORS = (0.03, 0.12, 0.25, 0.4)
BLENDS = {"encoded": 1.0, "linear": 2.2}
BENZ_ROWS, BENZ_MASK_PX = 48, 7
# CrackSight's photographs of one wall each, taken on one visit from several distances.
WALLS = ((422, 390, 473), (446, 417, 501), (432, 402, 395), (455, 471), (447, 499))
STRETCH_PX, SAME_PLACE_PX, LEAST_STATIONS = 200, 8, 10
CROP_PX, BLURS_PX = 640, (1.5, 2.5)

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
    """In mm. Each site is measured with the rim as fitted to the other three."""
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

    by_rim = {share: measure(rim_share=share) for share in (0.18, 0.22, 0.26, 0.3, 0.34)}

    def fit(used: np.ndarray) -> float:
        return min(by_rim, key=lambda share: abs(by_rim[share][0] - truth)[used].mean())

    held_out, sites = np.zeros((2, len(rows))), {}
    for name in np.unique(site).tolist():
        here, share = site == name, fit(site != name)
        held_out[:, here] = by_rim[share][:, here]
        sites[name] = errors(held_out[0, here], truth[here], held_out[1, here])
        sites[name]["rim_share"] = share
    found, doubt = measure()
    return {
        "leaving_one_site_out": errors(held_out[0], truth, held_out[1]),
        "by_site": sites,
        "rim_share_fitted_to_all": fit(np.ones(len(rows), bool)),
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


def read_stretches(photo: np.ndarray, mask: np.ndarray, warp: Warp = UNMOVED) -> Stretches | None:
    """Those that have a width of their own, in the pixels of the view that ``warp`` leads to."""
    cracks = measure_mask(mask, photo=photo)
    if not cracks:
        return None
    found = Stretches.joined(map(Stretches.of, cracks))
    found = found.select(np.isfinite(found.blur))
    xy = warp.forward(found.xy)
    (x, y), (u, v) = (
        (warp.forward(found.xy + step) - xy).T for step in (found.tangent, normals(found.tangent))
    )
    zoom = abs(x * v - y * u) / np.hypot(x, y)
    return replace(found, xy=xy, width=found.width * zoom, uncertainty=found.uncertainty * zoom)


def near(stretches: Stretches, points: np.ndarray, reach: float = SAME_PLACE_PX) -> Stretches:
    return stretches.select(KDTree(points).query(stretches.xy)[0] < reach)


def both_widths(one: Stretches, other: Stretches) -> np.ndarray | None:
    """(2, 3, 2): for each view, its three widths with their ±, over what both views show."""
    parts = near(one, other.xy), near(other, one.xy)
    if min(len(part.xy) for part in parts) < LEAST_STATIONS:
        return None
    return np.array([list(part.widths("px").values()) for part in parts]).reshape(2, 3, 2)


def compare_views(views: list[Stretches]) -> list[np.ndarray]:
    """``both_widths`` of overlapping stretches of about STRETCH_PX, for each pair of views."""
    pairs = []
    for one, other in itertools.combinations(views, 2):
        for middle in near(one, other.xy).xy[::8, None]:
            parts = [near(view, middle, STRETCH_PX / 2) for view in (one, other)]
            if (found := both_widths(*parts)) is not None:
                pairs.append(found)
    return pairs


def agreement(pairs: list[np.ndarray]) -> Figures:
    """Two views agree if they differ by less than their ±, added in quadrature."""
    widths, doubts = np.array(pairs).transpose(3, 2, 1, 0)
    figures: Figures = {"stretches": len(pairs)}
    for name, (a, b), (u, v) in zip(WIDTHS, widths, doubts, strict=True):
        figures[name] = {
            "median_difference": round(float(np.median(2 * abs(a - b) / (a + b))), 3),
            "inside_uncertainty": round(float((abs(a - b) <= np.hypot(u, v)).mean()), 3),
            "median_uncertainty": round(float(np.median((u + v) / (a + b))), 3),
        }
    return figures


def aligned_views(photos: list[np.ndarray], masks: list[np.ndarray]) -> list[Stretches]:
    """In the pixels of the first."""
    first, *others = map(describe, photos)
    alignments = [align(other, first) for other in others]
    warps = [UNMOVED, *(alignment.warp if alignment else None for alignment in alignments)]
    views = zip(photos, masks, warps, strict=True)
    found = [read_stretches(photo, mask, warp) for photo, mask, warp in views if warp]
    return [view for view in found if view]


def crack_sight(data: Path, number: int) -> tuple[np.ndarray, np.ndarray]:
    """A photograph and its label."""
    photo = read_image(data / f"CrackSight/images/image_{number:07}.jpg")
    return photo, read_image(data / f"CrackSight/masks/image_{number:07}.png")[..., 0] > 0


def repeats(data: Path) -> Figures:
    """As shares of the width: how far views of one crack differ."""
    detector = fgos.Detector(second_opinion=False)

    def detected(photos: list[np.ndarray]) -> list[Stretches]:
        return aligned_views(photos, [detector(photo).mask for photo in photos])

    labelled, label = crack_sight(data, 626)  # a fifth view, whose label tells crack from paint
    others = map(read_image, sorted((data / "repeats/abutment").glob("*.jpg")))
    abutment = [near(view, np.argwhere(label)[:, ::-1]) for view in detected([labelled, *others])]
    beam = detected([read_image(path) for path in sorted((data / "repeats/beam").glob("t1*"))])
    walls = []
    for numbers in WALLS:
        photos, labels = zip(*(crack_sight(data, number) for number in numbers), strict=True)
        walls += compare_views(aligned_views(list(photos), list(labels)))
    return {
        "abutment": agreement(compare_views(abutment)),
        "abutment_without_the_fifth_view": agreement(compare_views(abutment[1:])),
        "beam": agreement(compare_views(beam)),
        "walls": agreement(walls),
    }


def defocus(photo: np.ndarray, sigma: float) -> np.ndarray:
    """Blurred in the linear light of sRGB."""
    stored = photo / np.float32(255)
    light = np.where(stored < 0.04045, stored / 12.92, ((stored + 0.055) / 1.055) ** 2.4)
    light = cv2.GaussianBlur(light, (0, 0), sigma)
    stored = np.where(light < 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    return (255 * stored).round().astype(np.uint8)


def labelled_crops(data: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Photographs of cracks, each with the (N, 2) pixels of its label."""
    rng = np.random.default_rng(1)
    paths = [(path, "masks") for path in sorted((data / "CrackSight/images").iterdir())]
    paths += [
        (path, "train_lab") for path in sorted((data / "DeepCrack/train_img").iterdir())[7::15]
    ]
    for path, labels in paths:
        label = read_image(path.parents[1] / labels / f"{path.stem}.png")[..., 0]
        top, left = (rng.choice(np.argwhere(label)) - CROP_PX // 2).clip(min=0)
        window = np.s_[top : top + CROP_PX, left : left + CROP_PX]
        yield read_image(path)[window].copy(), np.argwhere(label[window])[:, ::-1]


def blurred(data: Path) -> Figures:
    """As shares of the width: how it moves when a real crack is blurred, and detected again."""
    detector = fgos.Detector(second_opinion=False)
    pairs: dict[float, list[np.ndarray]] = {sigma: [] for sigma in BLURS_PX}
    for photo, label in labelled_crops(data):
        sharp = read_stretches(photo, detector(photo).mask)
        if sharp is None:
            continue
        for sigma in BLURS_PX:
            soft_photo = defocus(photo, sigma)
            soft = read_stretches(soft_photo, detector(soft_photo).mask)
            if soft and (found := both_widths(near(sharp, label), soft)) is not None:
                pairs[sigma].append(found[:, 0])

    def changes(found: np.ndarray) -> Figures:
        (before, _), (after, doubt) = found.transpose(1, 2, 0)
        change = after / before - 1
        return {
            "cracks": len(found),
            "median_change": round(float(np.median(change)), 3),
            "median_size_of_change": round(float(np.median(abs(change))), 3),
            "within_15_percent": round(float((abs(change) <= 0.15).mean()), 3),
            "inside_uncertainty": round(float((abs(after - before) <= doubt).mean()), 3),
        }

    figures = {}
    for sigma in BLURS_PX:
        found = np.array(pairs[sigma])
        figures[str(sigma)] = {
            "all": changes(found),
            "from_2_px": changes(found[found[:, 0, 0] >= 2]),
        }
    return figures


PARTS = {
    "drawn": drawn,
    "benz": benz,
    "gauge-card": gauge_card,
    "repeats": repeats,
    "blurred": blurred,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of datasets")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--out", type=Path, default=RESULTS)
    arguments = parser.parse_args()
    # The project's own file of figures came with the repository, and is there to be updated.
    outputs = {} if arguments.out == RESULTS else {"--out": arguments.out}
    try:
        check_outputs(outputs)
    except fgos.FGOSError as error:
        parser.error(str(error))
    figures = json.loads(arguments.out.read_text())["parts"] if arguments.out.exists() else {}
    for name in arguments.only:
        figures[name] = PARTS[name](arguments.data)
        print(name, json.dumps(figures[name]))
        with guard_outputs(outputs):
            write_json(arguments.out, {"format_version": 1, "parts": figures})


if __name__ == "__main__":
    main()
