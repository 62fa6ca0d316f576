"""fgos check: what a dataset folder holds, and what is wrong with it."""

import argparse
from collections import Counter
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import track
from rich.table import Table

from ..data.catalog import Contents, read_contents
from ..data.check import full_check
from ..data.contact_sheet import write_contact_sheet
from ..data.splits import list_text
from ..errors import FGOSError
from ..io.files import write_json, write_text
from ..io.guard import Outputs, guard_outputs
from ._masks import add_mask_arguments, mask_options

_SHOWN = 10  # problems of one kind


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the dataset's folder")
    add("--json", type=Path, metavar="FILE", help="write the whole report here")
    add(
        "--sheet",
        type=Path,
        metavar="FILE",
        help="the contact sheet, .jpg or .png (default: work_dirs/check/<name of DIR>.jpg)",
    )
    add(
        "--write-splits",
        nargs="?",
        const="",
        metavar="FOLDER",
        help="write train.txt, val.txt and test.txt (default: DIR/splits, which fixes the split)",
    )
    add_mask_arguments(parser)
    add("--mask-suffix", metavar="S", help="what follows the stem in a mask's name, if unusual")
    add("--classes", nargs="+", metavar="NAME", help="masks hold these indices, background first")


def run(args: argparse.Namespace) -> int:
    sheet = args.sheet or Path("work_dirs", "check", f"{args.folder.resolve().name}.jpg")
    if sheet.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise FGOSError(f"--sheet is {sheet}. Give it a name that ends in .jpg or .png.")
    contents = read_contents(args.folder, mask_suffix=args.mask_suffix)
    folder = (
        None if args.write_splits is None else Path(args.write_splits or contents.root / "splits")
    )
    # A list that already says the same is not written again, whoever made it.
    texts = {
        f"{split}.txt": list_text(contents.root, pairs) for split, pairs in contents.splits.items()
    }
    lists = {
        folder / name: text
        for name, text in texts.items()
        if folder and not _says(folder / name, text)
    }
    outputs: Outputs = {"--json": args.json, "--sheet": sheet, "--write-splits": lists}
    with guard_outputs(outputs, contents.inputs()):
        report = _check(args, contents, sheet)
        if folder and report["errors"]:
            print("No split lists were written: mend the errors first.")
        elif folder:
            for path, text in lists.items():
                write_text(path, text)
            print(f"Split lists: {folder}")
    print(f"Errors: {len(report['errors'])}. Warnings: {len(report['warnings'])}.")
    return 1 if report["errors"] else 0


def _says(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes().splitlines() == text.encode().splitlines()


def _check(args: argparse.Namespace, contents: Contents, sheet: Path) -> dict:
    options = dict(mask_options(args), num_classes=len(args.classes) if args.classes else 2)
    console = Console(markup=False, emoji=False, highlight=False)
    progress = partial(
        track, description="Reading", transient=True, disable=not console.is_terminal
    )
    report = full_check(contents, options, progress)
    _show(console, report)
    if args.json:
        write_json(args.json, report)

    faults = report["errors"] + [w for w in report["warnings"] if len(w["files"]) == 1]
    write_contact_sheet(sheet, contents.splits, options, {f for p in faults for f in p["files"]})
    print(f"Contact sheet: {sheet}")
    return report


def _show(console: Console, report: dict) -> None:
    rules = f" (read as {report['dataset']})" if report["dataset"] else ""
    print(f"{report['root']}{rules}\nLayout: {report['layout']}")
    table = Table("", *report["splits"])
    rows = {
        "From": lambda split: split["origin"],
        "Pairs": lambda split: str(split["pairs"]),
        "Groups": lambda split: str(split["groups"]),
        "Sizes": lambda split: _commonest(split["sizes"]),
        "Masks": lambda split: _commonest(split["mask_encodings"]),
        "Crack share": lambda split: f"{split['crack_percent']:.2f}%",
        "Split hash": lambda split: split["split_hash"],
    }
    for title, cell in rows.items():
        table.add_row(title, *map(cell, report["splits"].values()))
    if report["splits"]:
        console.print(table)

    for level in ("warning", "error"):
        seen: Counter[str] = Counter()
        for problem in report[f"{level}s"]:
            seen[problem["kind"]] += 1
            if seen[problem["kind"]] <= _SHOWN:
                print(f"{level}: {problem['message']}")
        for kind, count in seen.items():
            if count > _SHOWN:
                print(f"{level}: {count - _SHOWN} more of the kind {kind}; --json lists them all.")


def _commonest(counts: dict[str, int]) -> str:
    lines = [f"{name} ({count})" for name, count in counts.items()]
    return "\n".join(lines if len(lines) <= 4 else [*lines[:3], f"{len(lines) - 3} others"])
