"""What ``fgos predict`` and ``fgos measure`` have in common."""

import argparse
from collections import Counter
from collections.abc import Callable
from typing import Any

from ..io.decoding import MAX_MEGAPIXELS
from ..io.files import printable
from ..job.results import Inspection, Status


def add_arguments(parser: argparse.ArgumentParser, kind: str, min_area: int) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help=f"{kind}, or folders of them")
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument(
        "--mm-per-px",
        metavar="X",
        help="the size of a pixel, or a CSV file with the columns image and mm_per_px "
        "(default: as in the last run; none removes it)",
    )
    parser.add_argument(
        "--marker-mm",
        metavar="MM",
        help="take scale and perspective from a printed marker of this side (see `fgos marker`; "
        "default: as in the last run; none removes it)",
    )
    parser.add_argument(
        "--min-area",
        type=int,
        metavar="PX",
        help=f"drop specks of fewer pixels (default: as in the last run, or {min_area})",
    )
    parser.add_argument(
        "--max-megapixels",
        type=float,
        metavar="N",
        help=f"refuse larger pictures (default: $FGOS_MAX_MEGAPIXELS, or {MAX_MEGAPIXELS})",
    )


def inspect(function: Callable[..., Inspection], args: argparse.Namespace, **options: Any) -> int:
    """Call ``predict`` or ``measure``, say what came of it, and return the exit status."""
    shared = ("mm_per_px", "marker_mm", "min_area", "max_megapixels")
    options.update({name: getattr(args, name) for name in shared})
    inspection = function(args.paths, args.out, progress=True, **options)

    def total(column: str) -> int:
        return sum(result.totals.get(column, 0) for result in inspection.results)

    statuses = Counter(result.status for result in inspection.results)
    rare = (Status.DOUBTFUL, Status.SHORT)
    print(
        f"Pictures: {len(inspection.results)} ({statuses[Status.CRACKS]} with cracks, "
        + "".join(f"{statuses[each]} with {each}, " for each in rare if statuses[each])
        + f"{statuses[Status.NONE]} with none detected, {len(inspection.failed)} failed; "
        f"{inspection.reused} already up to date). Cracks: {inspection.cracks}."
    )
    opinions = Counter(
        r.second_opinion.split(":")[0] for r in inspection.results if r.second_opinion
    )
    if opinions:
        said = (f"{word} for {n}" if len(opinions) > 1 else word for word, n in opinions.items())
        line = f"Second opinion: {', '.join(said)}."
        if total("doubtful"):
            line += f" Doubtful pieces, not counted: {total('doubtful')}"
            line += f" ({total('doubtful_to_check')} worth a look)."
        print(line)
    print(f"Report: {printable(str(inspection.report))}")
    return 1 if inspection.failed or inspection.unwritten else 0
