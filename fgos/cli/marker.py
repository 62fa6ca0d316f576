"""``fgos marker``: a sheet to print, which gives photographs their scale."""

import argparse

from ..io.files import as_path
from ..measurement.marker_paper import RULER_MM
from ..outputs.survey.sheet import write_sheet
from ..site.details import PAPERS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=as_path,
        default="marker.pdf",
        metavar="FILE",
        help="a .pdf, .png or .svg file (default: marker.pdf)",
    )
    parser.add_argument(
        "--marker-mm",
        type=float,
        default=50,
        metavar="MM",
        help="the side of the black square (default: 50)",
    )
    parser.add_argument("--id", type=int, default=0, help="which marker, 0 to 49 (default: 0)")
    parser.add_argument("--paper", type=str.lower, choices=PAPERS, default="a4")


def run(args: argparse.Namespace) -> int:
    write_sheet(args.out, args.marker_mm, args.id, args.paper)
    print(f"Wrote {args.out}. Print it at 100%, and check that its ruler is {RULER_MM} mm long.")
    print(f"Then: fgos predict PHOTOS --out RESULTS --marker-mm {args.marker_mm:g}")
    return 0
