"""``fgos report``: from a folder of results to the client's PDF, spreadsheet and drawing."""

import argparse
import logging
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress

from ..io.files import as_path, printable
from ..job.job import Job
from ..outputs.survey.report import FORMATS, write_report
from ..outputs.survey.revisions import revisions
from ..site.classes import OWN, SCHEMES, Scheme, load_scheme
from ..site.details import PAPERS, TEXTS, change_details, read_details

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "width classes:\n" + "\n".join(
        f"  {name:<20} {scheme.description} ({'; '.join(scheme.ranges)})"
        for name, scheme in SCHEMES.items()
    )
    parser.add_argument("results", type=as_path, metavar="RESULTS", help="a folder of results")
    parser.add_argument(
        "--out",
        type=as_path,
        metavar="PATH",
        help="a folder, or one .pdf, .xlsx or .dxf file (default: RESULTS/survey)",
    )
    parser.add_argument(
        "--format",
        type=lambda text: text.lower().replace(",", " ").split(),
        metavar="F[,F...]",
        help=f"some of {','.join(FORMATS)} (default: all)",
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--issue", action="store_true", help="freeze the next numbered revision")
    action.add_argument(
        "--revisions", action="store_true", help="list those issued, and check their files"
    )
    job = parser.add_argument_group("the job's details, which are remembered")
    job.add_argument(
        "--classes",
        metavar="NAME|FILE",
        help="a name below, a CSV of class and up_to_mm, or none (at first: none)",
    )
    job.add_argument("--paper", type=str.lower, choices=PAPERS)
    job.add_argument(
        "--gps",
        action=argparse.BooleanOptionalAction,
        help="say where each photograph was taken (at first: no)",
    )
    for name, label in TEXTS.items():
        job.add_argument(f"--{name}", type=printable, metavar="TEXT", help=label.lower())


def _list_revisions(results: Path) -> int:
    found = [(revision, revision.intact) for revision in revisions(results)]
    for revision, intact in found:
        state = "as issued" if intact else "CHANGED OR INCOMPLETE"
        print(f"{revision.folder}  {revision.issued}  {revision.inspector}  {state}")
    if not found:
        print("No revision has been issued.")
    return int(not all(intact for _, intact in found))


def _classes(given: str) -> dict[str, Any]:
    """The details that ``--classes`` sets."""
    if given.lower() in ("none", ""):
        return {"classes": ""}
    if given.lower() == OWN:
        return {"classes": OWN}
    scheme = load_scheme(given)
    if scheme.name == OWN:
        return {"classes": OWN, "own_classes": scheme}
    return {"classes": scheme.name}


def _print_classes(scheme: Scheme | None, in_full: bool) -> None:
    if scheme is None:
        print("The cracks have no width classes. Choose a scheme with --classes.")
        return
    print(f"Classes: {scheme.description}.")
    if in_full:
        for label, widths in zip(scheme.labels, scheme.ranges, strict=True):
            print(f"  {label}: {widths}")


def run(args: argparse.Namespace) -> int:
    job = Job(args.results, read_only=True)
    results = job.out
    if args.revisions:
        return _list_revisions(results)
    given = {key: getattr(args, key) for key in (*TEXTS, "paper", "gps")}
    given = {key: value for key, value in given.items() if value is not None}
    if args.classes is not None:
        given |= _classes(args.classes)
    details = read_details(job).changed(**given)
    warnings = []
    if given:
        try:
            details = change_details(job, **given)
        except OSError as error:  # an archive may be read-only, and still be reported on
            warnings.append(f"The details could not be saved with the results: {error.strerror}.")

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Writing the survey", total=None)
        report = write_report(
            results,
            formats=args.format,
            issue=args.issue,
            out=args.out,
            details=details,
            on_progress=lambda done, total: progress.update(task, completed=done, total=total),
        )
    for warning in warnings + report.warnings:
        log.warning(warning)
    print(report.summary)
    _print_classes(details.scheme, in_full=args.classes is not None)
    if report.revision:
        print(f"Issued revision {report.revision}.")
    elif report.draft:
        print("Marked DRAFT until every photograph has been through fgos review.")
    else:
        print("Every photograph is reviewed. Add --issue to freeze a revision.")
    for path in report.files.values():
        print(f"Wrote {path}")
    return 0
