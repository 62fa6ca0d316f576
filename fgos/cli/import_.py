"""fgos import: from a labelling tool's export to a dataset folder."""

import argparse
import logging
import sys
from functools import partial
from pathlib import Path

from rich.progress import track

from ..data.importing.convert import import_labels
from ..io.files import printable
from ..io.listing import some
from ..io.text import command_line

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="PATH", help="a label file, or a folder to search for them")
    add("--out", type=Path, required=True, metavar="DIR", help="the new dataset folder")
    add("--images", type=Path, metavar="DIR", help="the photographs, if they are not under PATH")
    add("--line-width", type=int, default=3, metavar="PX", help="of lines (default: 3)")
    add("--fill-boxes", action="store_true", help="fill in LabelMe's rectangles and circles")
    add("--encoding", metavar="NAME", help="of the label files, such as gbk (default: utf-8)")
    add(
        "--pair-by",
        choices=["name", "path"],
        help="where a LabelMe file names another photograph than its namesake: which to believe",
    )
    choose = parser.add_mutually_exclusive_group().add_argument
    choose("--labels", nargs="+", default=(), metavar="NAME", help="the labels that are cracks")
    choose(
        "--classes",
        nargs="+",
        default=(),
        metavar="NAME",
        help="keep these labels apart as class indices, background first",
    )


def run(args: argparse.Namespace) -> None:
    quiet = not sys.stdout.isatty()
    done = import_labels(
        args.source,
        args.out,
        images=args.images,
        labels=args.labels,
        classes=args.classes,
        line_width=args.line_width,
        fill_boxes=args.fill_boxes,
        encoding=args.encoding,
        pair_by=args.pair_by,
        progress=partial(track, description="Drawing", transient=True, disable=quiet),
    )
    for warning in done.warnings:
        log.warning(warning)
    splits = ", ".join(f"{count} {split}" for split, count in done.pairs.items() if split)
    print(
        printable(f"Wrote {done.pairs.total()} pairs to {args.out}")
        + (f": {splits}." if splits else ".")
    )
    if done.lines:
        print(f"Lines drawn {args.line_width} px wide (--line-width): {done.lines}.")
    if done.empty:
        print(f"Empty masks, which count as free of cracks: {done.empty}.")
    if done.unlabelled:
        print(printable(f"Photographs left out for want of labels: {some(done.unlabelled, 20)}."))
    command = ["fgos", "check", str(args.out)]
    if done.has_ignore:
        command.append("--ignore-255")
    if len(args.classes) > 2:
        command += ["--classes", *args.classes]
    print(f"Next: {command_line(*command)}")
