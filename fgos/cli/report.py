"""``fgos report``: from a folder of results to the client's PDF, spreadsheet and drawing."""

import argparse
import logging
import textwrap
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress

from ..io.files import as_path, printable, require_file
from ..job.layout import REVISIONS, SURVEY
from ..outputs.survey.documents import FORMATS, open_job, write_report
from ..outputs.survey.revisions import revisions
from ..site.classes import OWN, SCHEMES, Scheme, load_scheme
from ..site.details import (
    MAX_LOGO_BYTES,
    PAPERS,
    TEXTS,
    Details,
    as_logo,
    change_details,
    read_details,
    save_logo,
)

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "width classes:\n" + "\n".join(
        textwrap.fill(
            f"  {name:<20} {scheme.description} ({'; '.join(scheme.ranges)})",
            width=100,
            subsequent_indent=" " * 23,
        )
        for name, scheme in SCHEMES.items()
    )
    parser.add_argument("results", type=as_path, metavar="RESULTS", help="a folder of results")
    parser.add_argument(
        "--out",
        type=as_path,
        metavar="PATH",
        help="a folder, or one file of a format below (default: RESULTS/survey)",
    )
    parser.add_argument(
        "--format",
        type=lambda text: text.lower().replace(",", " ").split(),
        metavar="F[,F...]",
        help=f"some of {','.join(FORMATS)} (default: all; geojson with --gps)",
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
    job.add_argument("--logo", metavar="FILE", help="a PNG or JPEG for the first page, or none")
    use = job.add_mutually_exclusive_group()
    use.add_argument(
        "--non-commercial",
        action="store_const",
        const=True,
        help="declare that this work is non-commercial, as --issue needs with the general weights",
    )
    use.add_argument(
        "--commercial",
        dest="non_commercial",
        action="store_const",
        const=False,
        help="take that declaration back",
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
        if not intact and revision.folder.parent.name == SURVEY:
            print(
                f"  Move that folder away, and fgos report restores it from {results / REVISIONS}."
            )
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


def _logo(given: str) -> bytes | None:
    if given.lower() in ("none", ""):
        return None
    require_file(as_path(given))
    with as_path(given).open("rb") as file:
        return as_logo(file.read(MAX_LOGO_BYTES + 1), given)


def _print_classes(scheme: Scheme | None, in_full: bool) -> None:
    if scheme is None:
        print("The cracks have no width classes. Choose a scheme with --classes.")
        return
    print(f"Classes: {scheme.description}.")
    if in_full:
        for label, widths in zip(scheme.labels, scheme.ranges, strict=True):
            print(f"  {label}: {widths}")


def _save_details(args: argparse.Namespace) -> Details | None:
    """Returns them if the job is protected, so that they hold for this run at least."""
    given = {key: getattr(args, key) for key in (*TEXTS, "paper", "gps", "non_commercial")}
    given = {key: value for key, value in given.items() if value is not None}
    if args.classes is not None:
        given |= _classes(args.classes)
    if not given and args.logo is None:
        return None
    logo, job = _logo(args.logo or ""), open_job(args.results)
    if job.read_only and args.logo is None:
        log.warning("The details could not be saved: %s is protected.", job.out)
        return read_details(job).changed(**given)
    change_details(job, **given)
    if args.logo is not None:
        save_logo(job, logo)
    return None


def run(args: argparse.Namespace) -> int:
    if args.revisions:
        return _list_revisions(open_job(args.results, read_only=True).out)
    unsaved = _save_details(args)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Writing the survey", total=None)
        report = write_report(
            args.results,
            formats=args.format,
            issue=args.issue,
            out=args.out,
            details=unsaved,
            on_progress=lambda done, total: progress.update(task, completed=done, total=total),
        )
    for warning in report.warnings:
        log.warning(warning)
    print(report.summary)
    _print_classes(report.scheme, in_full=args.classes is not None)
    for line in report.terms:
        print(line)
    if not report.new:
        print(f"Nothing has changed since revision {report.revision}, so no other was issued.")
    elif report.revision:
        print(f"Issued revision {report.revision}.")
    elif report.draft:
        print("Marked DRAFT until every photograph has a result, and has been through fgos review.")
    else:
        print("Every photograph is reviewed. Add --issue to freeze a revision.")
    for path in report.files.values():
        print(f"Wrote {path}" if report.new else path)
    return 0
