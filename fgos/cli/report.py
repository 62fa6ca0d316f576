"""``fgos report``: from a folder of results to the client's PDF, spreadsheet and drawing."""

import argparse
import sys
from dataclasses import fields, replace
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from ..io.files import as_path, printable
from ..job.job import Job
from ..outputs.survey.details import Details, read_details, save_details
from ..outputs.survey.report import FORMATS, write_report
from ..outputs.survey.revisions import revisions
from ..outputs.survey.typesetting import PAPERS
from ..site.classes import OWN, SCHEMES, load_scheme


def configure(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "width classes, with their limits in mm:\n" + "\n".join(
        f"  {name:<20} {s.title}: {s.use} ({', '.join(f'{mm:g}' for mm in s.limits_mm)})"
        for name, s in SCHEMES.items()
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
        help=f"a name below, a CSV of class and up_to_mm, or none (at first: {Details.classes})",
    )
    job.add_argument("--paper", type=str.lower, choices=PAPERS)
    for each in fields(Details):
        if each.name not in ("classes", "paper"):
            job.add_argument(f"--{each.name}", metavar="TEXT", help=each.metadata["label"].lower())


def _list_revisions(results: Path) -> int:
    found = [(revision, revision.intact) for revision in revisions(results)]
    for revision, intact in found:
        state = "as issued" if intact else "CHANGED OR INCOMPLETE"
        print(f"{revision.folder}  {revision.issued}  {revision.inspector}  {state}")
    if not found:
        print("No revision has been issued.")
    return int(not all(intact for _, intact in found))


def run(args: argparse.Namespace) -> int:
    results = Job(args.results, read_only=True).out
    if args.revisions:
        return _list_revisions(results)
    given = {each.name: getattr(args, each.name) for each in fields(Details)}
    given = {key: printable(value) for key, value in given.items() if value is not None}
    own = None
    if args.classes is not None and args.classes.lower() in ("none", ""):
        given["classes"] = ""
    elif args.classes not in (None, OWN):
        scheme = load_scheme(args.classes)
        given["classes"], own = scheme.name, scheme if scheme.name == OWN else None
    details = replace(read_details(results), **given)
    warnings = []
    if given:
        try:
            save_details(results, details, own)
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
            scheme=own,
            on_progress=lambda done, total: progress.update(task, completed=done, total=total),
        )
    for warning in warnings + report.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    print(report.summary)
    if args.classes is None and details.classes == Details.classes:
        scheme = SCHEMES[details.classes]
        print(f"Classes are after {scheme.title}, for {scheme.use}. For others, see --classes.")
    if report.revision:
        print(f"Issued revision {report.revision}.")
    elif report.draft:
        print("Marked DRAFT until every photograph has been through fgos review.")
    else:
        print("Every photograph is reviewed. Add --issue to freeze a revision.")
    for path in report.files.values():
        print(f"Wrote {path}")
    return 0
