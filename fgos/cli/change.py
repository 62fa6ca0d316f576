"""``fgos change``: from two visits' results to what happened to each crack."""

import argparse
import logging
from collections import Counter

from ..change.comparison import compare_visits
from ..change.verdicts import CHANGES
from ..io.files import printable

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="BEFORE", help="the earlier visit's folder of results")
    parser.add_argument("after", metavar="AFTER", help="the later visit's")
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder for the changes")
    parser.add_argument(
        "--max-megapixels", type=float, metavar="N", help="refuse larger pictures, as predict does"
    )
    parser.add_argument(
        "--ignore-dates",
        action="store_true",
        help="compare in this order though the photographs' dates say otherwise",
    )


def run(args: argparse.Namespace) -> int:
    found = compare_visits(
        args.before,
        args.after,
        args.out,
        max_megapixels=args.max_megapixels,
        ignore_dates=args.ignore_dates,
        progress=True,
    )
    for each in found.unpaired:
        print(f"Not paired: {each['image']} ({each['visit']}). {each['note']}")
    for pair in found.pairs:
        if pair["note"]:
            log.warning("%s and %s: %s", pair["image_before"], pair["image_after"], pair["note"])
    counts = Counter(row["change"] for row in found.changes)
    print(f"Pairs: {len(found.pairs)}. Photographs not paired: {len(found.unpaired)}.")
    print(f"Cracks: {', '.join(f'{counts[change]} {change}' for change in CHANGES)}.")
    print(f"Page: {printable(str(found.page))}")
    return 1 if found.unreadable else 0
