"""The pictures of a comparison."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogFormatter

from fgos.io.files import atomic_path
from fgos.io.guard import guard_outputs
from fgos.io.images import resize_image
from fgos.io.masks import IGNORE, read_probability

from ..records import Record
from .comparison import Comparison

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
OUTCOMES = {
    "found": (255, 255, 255),
    "missed": (86, 180, 233),
    "false alarm": (213, 94, 0),
    "ignored": (110, 110, 110),
}
_ROWS_A_PICTURE = 8


def draw_all(
    comparison: Comparison, profiles: dict[str, Record], work_dir: Path, out: Path
) -> None:
    """Draw what the comparison has the material for."""
    # A dollar sign in a user's name is no formula.
    with matplotlib.rc_context({"text.parse_math": False}):
        figures = {"precision-recall": _precision_recall(comparison)}
        if profiles:
            figures["speed"] = _speed(comparison, profiles)
        for page, figure in enumerate(_predictions(comparison, work_dir), 1):
            figures[f"predictions-{page}"] = figure
        for name, figure in figures.items():
            path = out / f"{comparison.file_stem}-{name}.png"
            with guard_outputs({"--out": path}), atomic_path(path) as partial:
                figure.savefig(partial, dpi=130, bbox_inches="tight")


def _precision_recall(comparison: Comparison) -> Figure:
    figure = Figure(figsize=(5, 5))
    axes = figure.subplots()
    lines = []
    for index, row in enumerate(comparison.rows):
        curves = [run["curves"][comparison.scoring] for run in row.runs]
        precision, recall = (np.array([c[key] for c in curves]) for key in ("precision", "recall"))
        # Where a seed finds nothing, its precision is a convention and no measurement.
        kept = (recall > 0).all(0)
        style = ("-", "--", ":")[index // 10 % 3]
        lines += axes.plot(recall.mean(0)[kept], precision.mean(0)[kept], style)
        point = row.metrics["Recall"].mean(), row.metrics["Precision"].mean()
        axes.plot(*point, "o", color=lines[-1].get_color(), clip_on=False)
    axes.set(xlabel="Recall (%)", ylabel="Precision (%)", title=comparison.title)
    axes.set(xlim=(0, 100), ylim=(0, 100))
    axes.grid(alpha=0.3)
    labels = [row.label for row in comparison.rows]
    title = f"Mean over seeds; dots at threshold {comparison.setting['threshold']}"
    axes.legend(lines, labels, title=title, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _speed(comparison: Comparison, profiles: dict[str, Record]) -> Figure:
    figure = Figure(figsize=(6, 4.5))
    axes = figure.subplots()
    marks, labels = [], []
    for index, row in enumerate(comparison.rows):
        if row.label in profiles:
            scores = row.metrics["mIoU"]
            spread = scores.std(ddof=1) if len(scores) > 1 else None
            style = f"C{index % 10}{'os^'[index // 10 % 3]}"
            time = profiles[row.label]["latency_ms"]
            marks.append(axes.errorbar(time, scores.mean(), spread, fmt=style, capsize=3))
            labels.append(row.label)
    hardware = next(iter(profiles.values()))["hardware"]
    axes.set(xscale="log", ylabel="mIoU (%)", title=comparison.title)
    axes.set_xlabel(f"Time for one 256×256 image (ms)\n{hardware}")
    axes.xaxis.set_major_formatter(LogFormatter())
    axes.xaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
    axes.grid(alpha=0.3, which="both")
    axes.legend(marks, labels, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def colour_outcomes(predicted: np.ndarray, label: np.ndarray) -> np.ndarray:
    """(H, W, 3) RGB in the colours of ``OUTCOMES``, on black."""
    crack = label > 0
    picture = np.zeros((*label.shape, 3), np.uint8)
    places = (crack & predicted, crack & ~predicted, ~crack & predicted, label == IGNORE)
    for place, colour in zip(places, OUTCOMES.values(), strict=True):
        picture[place] = colour
    return picture


def _predictions(comparison: Comparison, work_dir: Path) -> list[Figure]:
    """The first seed of each row whose maps are still in the work folder."""
    folders = []
    for row in comparison.rows:
        pattern = f"*/*-{row.first['id']}/maps/{comparison.scoring}.npz"
        folders += [(row.label, path.with_suffix("")) for path in work_dir.glob(pattern)][:1]
    folders = [(label, folder) for label, folder in folders if folder.is_dir()]
    return [
        _side_by_side(comparison, folders[start : start + _ROWS_A_PICTURE])
        for start in range(0, len(folders), _ROWS_A_PICTURE)
    ]


def _side_by_side(comparison: Comparison, folders: Sequence[tuple[str, Path]]) -> Figure:
    with np.load(folders[0][1].with_suffix(".npz")) as saved:
        names, photos, labels = saved["names"], saved["photos"], saved["labels"]
    titles = ["Photograph", "Label", *(title for title, _ in folders)]
    figure = Figure(figsize=(2 * len(titles), 2 * len(names) + 0.7), layout="constrained")
    grid = figure.subplots(len(names), len(titles), squeeze=False)
    for line, name, photo, label in zip(grid, names, photos, labels, strict=True):
        maps = (read_probability(folder / f"{name}.png") for _, folder in folders)
        threshold = comparison.setting["threshold"]
        masks = [label > 0, *(resize_image(each, label.shape) > threshold for each in maps)]
        pictures = [photo, *(colour_outcomes(mask, label) for mask in masks)]
        for axes, picture in zip(line, pictures, strict=True):
            axes.imshow(picture)
            axes.set(xticks=[], yticks=[])
        line[0].set_ylabel(name[:28], fontsize=8)
    for axes, title in zip(grid[0], titles, strict=True):
        axes.set_title(title.replace(" ", "\n"), fontsize=9)
    shown = [name for name in OUTCOMES if name != "ignored" or (labels == IGNORE).any()]
    keys = [Patch(fc=np.array(OUTCOMES[name]) / 255, ec="black", label=name) for name in shown]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
    return figure
