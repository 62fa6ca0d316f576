"""Comparing two folders of results, from pairing their photographs to writing the page."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..alignment.pairing import Pair, pair_photographs
from ..io.files import as_path, printable, remove
from ..io.guard import check_outputs, guard_outputs
from ..io.screen import Screen
from ..job.results import Result
from .dates import check_pairs, check_visits
from .merging import RealCrack, real_cracks
from .page import write_page
from .pairs import ReadPair, with_scale
from .pictures import pair_files, remove_pairs, write_pictures
from .readings import read_pair
from .table import Row, Rows, pair_row, write_changes, write_pairs
from .views import Views
from .visit import VISITS, Visit

FILES = ("changes.html", "changes.csv", "pairs.csv")


@dataclass(frozen=True)
class Comparison:
    changes: list[Row]  # the rows of changes.csv; a crack's numbers in each visit are lists
    pairs: list[Row]  # the rows of pairs.csv that name two photographs
    unpaired: list[Row]  # each with its "visit", "image" and "note"
    unreadable: int  # how many of those could not be read
    page: Path


def _results(visits: list[Visit], pair: Pair) -> tuple[Result, Result]:
    return visits[0].usable[pair.before], visits[1].usable[pair.after]


def _read(visits: list[Visit], pair: Pair, number: int, out: Path) -> ReadPair:
    """Compare a pair's photographs, and write its pictures for the page."""
    results = list(zip(visits, _results(visits, pair), strict=True))
    before, after = (visit.shot(result) for visit, result in results)
    places = [visit.place_of(result.name) for visit, result in results]
    views = Views(before, after, pair.alignment)
    readings, numbers = read_pair(before, after, views)
    write_pictures(out, number, views)
    read = ReadPair(
        number,
        surfaces=tuple(surface.number for surface, _ in places),
        views=tuple(view for _, view in places),
        alignment=pair.alignment,
        frame=views.frame,
        zoom=views.zoom,
        readings=readings,
        numbers=numbers,
        notes=("Aligned by its cracks alone.",) if pair.alignment.bare else (),
    )
    return with_scale(read)


def _in_order(crack: RealCrack) -> tuple[float, ...]:
    """By the earlier schedule, with each surface's new cracks after its old ones."""
    before, after = crack.listed
    if before:
        return before[0].surface, 0, 0, before[0].number
    surface = crack.parts[0].pair.surfaces[0] if crack.parts else float("inf")
    return surface, 1, after[0].surface, after[0].number


def compare_visits(
    before: str | Path,
    after: str | Path,
    out: str | Path,
    *,
    max_megapixels: float | None = None,
    ignore_dates: bool = False,
    progress: bool = False,
) -> Comparison:
    """Compare two folders of results, and write the tables and the page to ``out``.

    Raises FGOSError if the photographs' dates show that ``before`` is the later, unless
    ``ignore_dates``.
    """
    folders, out, screen = [as_path(before), as_path(after)], as_path(out), Screen([], progress)
    visits = [Visit(folder, max_megapixels) for folder in folders]
    inputs = [*folders, *(result.photograph for visit in visits for result in visit.results)]
    files = page, changes_file, pairs_file = [out / name for name in FILES]
    check_outputs({"--out": [*files, *pair_files(out, 1)]}, inputs)
    if not ignore_dates:
        check_visits(visits)

    for name, visit in zip(VISITS, visits, strict=True):
        visit.read(screen.track, f"Reading {name}")
    track = partial(screen.track, step="Pairing")
    found = pair_photographs(visits[0].features, visits[1].features, track)
    if not ignore_dates:
        check_pairs(visits, (_results(visits, pair) for pair in found))

    parts = [path for number in range(1, len(found) + 1) for path in pair_files(out, number)]
    with guard_outputs({"--out": files + parts}, inputs):
        # If this run is cut short, the last one's page must not show its pictures.
        remove(page)
        remove_pairs(out, beyond=len(found))
        numbered = enumerate(screen.track(found, "Comparing"), start=1)
        pairs = [_read(visits, pair, number, out) for number, pair in numbered]

        cracks = sorted(real_cracks([visit.schedule for visit in visits], pairs), key=_in_order)
        table = Rows(visits, pairs)
        rows, unpaired = list(map(table.of, cracks)), table.unpaired()
        summaries = list(map(pair_row, pairs))
        write_changes(changes_file, rows)
        write_pairs(pairs_file, summaries, unpaired)
        names = [printable(folder.resolve().name) for folder in folders]
        write_page(page, names, pairs, list(zip(cracks, rows, strict=True)), unpaired)
    return Comparison(rows, summaries, unpaired, sum(visit.unreadable for visit in visits), page)
