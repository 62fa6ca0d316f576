"""Comparing two folders of results, from pairing their photographs to writing the page."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import track

from ..alignment.pairing import Pair, pair_photographs
from ..errors import FGOSError
from ..io.files import as_path, printable
from ..io.guard import check_outputs, guard_outputs
from ..job.results import Result
from ..outputs.tables import write_csv
from .page import pair_files, write_page, write_pair
from .table import PAIR_COLUMNS, VISITS, Row, best_rows, pair_rows, unpaired_rows, write_changes
from .verdicts import judge
from .views import Views
from .visit import Visit

NO_PARTNER = "No photograph of the other visit shows this place."

T = TypeVar("T")


@dataclass(frozen=True)
class Comparison:
    changes: list[Row]  # the rows of changes.csv; the crack numbers of each visit are lists
    pairs: list[Row]  # the rows of pairs.csv that name two photographs
    unpaired: list[Row]  # each with its "visit", "image" and "note"
    unreadable: int  # how many of those could not be read
    page: Path


def _track(progress: bool, description: str, items: Sequence[T]) -> Iterable[T]:
    console = Console(stderr=True)
    shown = progress and console.is_terminal
    return track(items, description, console=console, transient=True, disable=not shown)


def _unused_numbers(result: Result) -> Iterator[int]:
    """Numbers that none of its cracks has, not even a doubtful or rejected one."""
    return count(1 + max((piece.crack.crack for piece in result.pieces), default=0))


def _compare_pair(
    visits: list[Visit], pair: Pair, unused: Iterator[int], out: Path, number: int
) -> tuple[Row, list[Row]]:
    """Write a pair's part of the page. Gives its row of pairs.csv, and those of its cracks."""
    results = visits[0].usable[pair.before], visits[1].usable[pair.after]
    before, after = (visit.sighting(result) for visit, result in zip(visits, results, strict=True))
    views = Views(before, after, pair.alignment)
    verdicts = judge(before, after, views)
    rows = pair_rows(results, views, verdicts, unused)
    write_pair(out, number, views, verdicts, rows)
    summary: Row = {
        "number": number,
        "agreement_percent": round(100 * pair.alignment.agreement),
        "error_px": round(float(pair.alignment.error_px), 2),
        "zoom": round(views.zoom, 3),
        "note": "Aligned by its cracks alone." if pair.alignment.bare else "",
        "counts": Counter(verdict.change for verdict in verdicts),
    }
    for visit, result in zip(VISITS, results, strict=True):
        summary |= {f"image_{visit}": result.image, f"captured_{visit}": result.captured}
    dates = [result.captured[:10] for result in results if result.captured]
    if dates != sorted(dates):
        summary["note"] = f"{summary['note']} The earlier photograph is dated later.".strip()
    return summary, rows


def compare_visits(
    before: str | Path,
    after: str | Path,
    out: str | Path,
    *,
    max_megapixels: float | None = None,
    progress: bool = False,
) -> Comparison:
    """Compare two folders of results, and write the tables and the page to ``out``."""
    folders, out = [as_path(before), as_path(after)], as_path(out)
    visits = [Visit(folder, max_megapixels) for folder in folders]
    inputs = [*folders, *(result.photograph for visit in visits for result in visit.results)]
    changes, pairs_file, page = (
        out / name for name in ("changes.csv", "pairs.csv", "changes.html")
    )
    check_outputs({"--out": [changes, pairs_file, page, *pair_files(out, 1)]}, inputs)

    for name, folder, visit in zip(VISITS, folders, visits, strict=True):
        visit.read(partial(_track, progress, f"Reading {name}"))
        if not visit.usable:
            why = next(iter(visit.left_out.values()))
            raise FGOSError(f"No photograph of {folder} can be compared. The first: {why}")
    pairs = pair_photographs(
        visits[0].features, visits[1].features, partial(_track, progress, "Pairing")
    )

    parts = [path for number in range(1, len(pairs) + 1) for path in pair_files(out, number)]
    with guard_outputs({"--out": [changes, pairs_file, page, *parts]}, inputs):
        summaries, rows = [], []
        unused: dict[int, Iterator[int]] = {}
        for number, pair in enumerate(_track(progress, "Comparing", pairs), 1):
            unused.setdefault(pair.before, _unused_numbers(visits[0].usable[pair.before]))
            summary, own = _compare_pair(visits, pair, unused[pair.before], out, number)
            summaries.append(summary)
            rows += own
        rows = best_rows(rows)

        unpaired = []
        for name, visit in zip(VISITS, visits, strict=True):
            paired = {summary[f"image_{name}"] for summary in summaries}
            for result in (result for result in visit.results if result.image not in paired):
                why = visit.left_out.get(result.name, NO_PARTNER)
                unpaired.append({"visit": name, "image": result.image, "note": why})
                rows += unpaired_rows(result, name, why)

        write_changes(changes, rows)
        alone = [{f"image_{each['visit']}": each["image"], **each} for each in unpaired]
        write_csv(pairs_file, PAIR_COLUMNS, summaries + alone)
        job: dict[str, Any] = {
            "names": [printable(folder.resolve().name) for folder in folders],
            "counts": Counter(row["change"] for row in rows),
            "pairs": summaries,
            "unpaired": unpaired,
        }
        write_page(page, job)
    return Comparison(rows, summaries, unpaired, sum(visit.unreadable for visit in visits), page)
