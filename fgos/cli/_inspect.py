"""What ``fgos predict`` and ``fgos measure`` have in common."""

import argparse
import os
from collections.abc import Callable
from typing import Any

from ..errors import FGOSError
from ..inspection.inputs import printable
from ..inspection.results import Inspection
from ..io.images import MAX_MEGAPIXELS

LIMIT = "FGOS_MAX_MEGAPIXELS"


def add_arguments(parser: argparse.ArgumentParser, kind: str, min_area: int) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help=f"{kind}, or folders of them")
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument(
        "--mm-per-px",
        metavar="X",
        help="the size of a pixel, or a CSV file with the columns image and mm_per_px",
    )
    parser.add_argument(
        "--min-area",
        type=int,
        default=min_area,
        metavar="PX",
        help="drop specks of fewer pixels (default: %(default)s)",
    )
    parser.add_argument(
        "--max-megapixels",
        type=float,
        metavar="N",
        help=f"refuse larger pictures (default: ${LIMIT}, or {MAX_MEGAPIXELS})",
    )


def inspect(function: Callable[..., Inspection], args: argparse.Namespace, **options: Any) -> int:
    """Call ``predict`` or ``measure``, say what came of it, and return the exit status."""
    before = os.environ.get(LIMIT)
    if args.max_megapixels is not None:
        if not 0 < args.max_megapixels < float("inf"):
            raise FGOSError("--max-megapixels must be a number above 0.")
        os.environ[LIMIT] = str(args.max_megapixels)
    try:
        options.update(mm_per_px=args.mm_per_px, min_area=args.min_area, progress=True)
        inspection = function(args.paths, args.out, **options)
    finally:
        os.environ.pop(LIMIT, None)
        os.environ.update({LIMIT: before} if before else {})

    statuses = [result.status for result in inspection.results]
    cracks = sum(result.totals.get("cracks", 0) for result in inspection.results)
    print(
        f"Pictures: {len(statuses)} ({statuses.count('cracks detected')} with cracks, "
        f"{statuses.count('none detected')} with none detected, {len(inspection.failed)} failed; "
        f"{inspection.reused} already up to date). Cracks: {cracks}."
    )
    print(f"Report: {printable(str(inspection.report))}")
    return 1 if inspection.failed else 0
