"""The client's PDF: a survey's findings as the words and figures that its template lays out."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...job.job import Job
from ...site.classes import CHECK_ON_SITE, governing_width, measured_width
from ...site.details import PAPERS, TEXTS
from . import statements
from .figures import figure
from .findings import BLUE, Finding, Photograph, Survey, count
from .statements import length, mm
from .typesetting import typeset, workbench

LISTED_CRACKS = 100  # for each photograph; the spreadsheet has all
LISTED_PIECES = 20
BASIS_MARKS = {"gauge": "G", "mask": "M", "photograph": ""}
FACTS = ("client", "site", "reference", "date", "inspector", "organisation")


def _size(row: dict[str, Any]) -> dict[str, str]:
    width = governing_width(row)
    if width is None:
        width_text = f"{row['width_p95_px']:.1f} px"
    elif width.basis == "gauge":
        width_text = f"{width.mm:g} mm"
    else:
        width_text = f"{mm(width.mm)} ± {mm(max(width.uncertainty_mm, 0.01))} mm"
    scaled = row.get("length_mm") is not None
    return {
        "number": str(row["crack"]),
        "length": f"{row['length_mm']:,.0f} mm" if scaled else f"{row['length_px']:,.0f} px",
        "width": width_text,
        "mark": BASIS_MARKS[width.basis] if width else "",
    }


def _crack(crack: Finding, colours: dict[str, str]) -> dict[str, str]:
    remarks = []
    if crack.verdict and not crack.verdict.certain:
        first, *between, last = crack.verdict.candidates
        remarks.append(f"{first} {'to' if between else 'or'} {last}")
    if crack.width and crack.width.basis == "gauge" and (seen := measured_width(crack.row)):
        remarks.append(f"measured as {mm(seen.mm)} mm")
    if flags := crack.row.get("width_flags"):
        remarks.append(f"width flagged: {', '.join(flags.split())}")
    remarks += [crack.row.get("edited") or "", crack.row.get("note") or ""]
    text = "; ".join(filter(None, remarks))
    return {**_size(crack.row), "class": crack.label, "colour": colours[crack.label], "text": text}


def _listed(cracks: list[Finding]) -> list[Finding]:
    """Where there are too many: those that a person touched, then the widest and the longest."""
    touched = [c for c in cracks if any(c.row.get(k) for k in ("gauge_width_mm", "note", "edited"))]
    widest = sorted(cracks, key=lambda c: -(c.width.mm if c.width else c.row["width_p95_px"]))
    longest = sorted(cracks, key=lambda c: -c.row["length_px"])
    ranked = [*touched, *(crack for pair in zip(widest, longest, strict=True) for crack in pair)]
    chosen = set(list(dict.fromkeys(crack.number for crack in ranked))[:LISTED_CRACKS])
    return [crack for crack in cracks if crack.number in chosen]


def _photograph(job: Job, survey: Survey, photograph: Photograph, path: Path) -> dict[str, Any]:
    result, cracks = photograph.result, _listed(photograph.cracks)
    pieces = photograph.to_check[:LISTED_PIECES]
    numbered = {crack.number for crack in cracks} | {row["crack"] for row in pieces}
    picture = None if result.error else figure(job, photograph, survey.colours, numbered, path)
    notes = [result.error, photograph.file_problem, *result.notes]
    if picture and picture["missing"]:
        notes.append("Neither the photograph nor its preview could be read.")
    if picture and picture["veiled"]:
        notes.append("The pale area was left out by the reviewer.")
    if picture and picture["unlabelled"]:
        notes.append(f"The picture has no room for {count(picture['unlabelled'], 'number')}.")
    if (more := len(photograph.cracks) - len(cracks)) > 0:
        notes.append(
            f"The spreadsheet lists {count(more, 'further crack')}, drawn and counted here."
        )
    if (unlisted := len(photograph.doubtful) - len(pieces)) > 0:
        notes.append(f"Set aside as doubtful, and not listed: {count(unlisted, 'piece')}.")
    found = count(len(photograph.cracks), "crack") if photograph.cracks else "No crack recorded"
    if photograph.length_mm:
        found += f", {length(photograph.length_mm)} in all"
    facts = {
        "Found": found if photograph.assessed else "Not assessed",
        "Scale": statements.scale(photograph) if photograph.assessed else "",
        "Taken": "   ".join(
            filter(
                None, (statements.when(result.captured), statements.position(survey, photograph))
            )
        ),
        "Changed": result.changes or ("Nothing" if photograph.state == "accepted" else ""),
        "Note": result.note,
        "Cautions": " ".join(filter(None, notes)),
    }
    widest = photograph.widest
    doubtful = {"class": "doubtful", "colour": BLUE, "text": "not counted; may be no crack"}
    return {
        "name": result.image,
        "state": photograph.state,
        "settled": photograph.assessed and not photograph.unreviewed,
        "figure": picture,
        "facts": [(label, text) for label, text in facts.items() if text],
        "rows": [_crack(c, survey.colours) for c in cracks] + [_size(r) | doubtful for r in pieces],
        "cracks": f"{len(photograph.cracks):,}" if photograph.assessed else "",
        "length": length(photograph.length_mm) if photograph.length_mm else "",
        "widest": f"{mm(widest.width.mm)} mm" if widest and widest.width else "",
        "attention": statements.attention(photograph),
        "hashes": statements.hashes(photograph),
    }


def _front(survey: Survey) -> dict[str, Any]:
    details = {key: getattr(survey.details, key) for key in TEXTS}
    facts = [(TEXTS[key], details[key]) for key in FACTS if details[key]]
    if days := sorted(p.result.captured[:10] for p in survey.photographs if p.result.captured):
        facts.append(("Photographed", " to ".join(dict.fromkeys((days[0], days[-1])))))
    facts.append(("Issued" if survey.revision else "Prepared", f"{survey.made:%Y-%m-%d}"))
    total_mm = sum(total.length_mm or 0 for total in survey.totals)
    widths = [crack.width.mm for crack in survey.cracks if crack.width]
    headlines = [
        (f"{len(survey.photographs):,}", "photographs"),
        (f"{len(survey.cracks):,}", "cracks"),
        (length(total_mm) if total_mm else "–", "total length"),
        (f"{mm(max(widths))} mm" if widths else "–", "widest"),
    ]
    if survey.scheme:
        unsure = sum(crack.label == CHECK_ON_SITE for crack in survey.cracks)
        headlines.append((f"{unsure:,}", "to check on site"))
    return {
        "details": details,
        "facts": facts,
        "headlines": headlines,
        "total": [f"{len(survey.cracks):,}", f"{total_mm / 1000:,.3f}" if total_mm else "–"],
        "totals": [
            {
                **asdict(total),
                "cracks": f"{total.cracks:,}",
                "length": f"{total.length_mm / 1000:,.3f}" if total.length_mm else "–",
                "share": (total.length_mm or 0) / (total_mm or 1),
            }
            for total in survey.totals
        ],
    }


def write_pdf(
    path: Path,
    survey: Survey,
    job: Job,
    companions: dict[str, str],
    on_progress: Callable[[int, int], object],
) -> list[str]:
    """``companions`` are the hashes of the files that go with it, by name. Returns warnings."""
    with workbench() as bench:
        photographs = []
        for number, photograph in enumerate(survey.photographs, start=1):
            photographs.append(_photograph(job, survey, photograph, bench / f"{number}.jpg"))
            on_progress(number, len(survey.photographs))
        data = {
            **_front(survey),
            "page": PAPERS[survey.details.paper],
            "draft": survey.draft,
            "issued": survey.revision is not None,
            "standing": survey.standing,
            "summary": statements.summary(survey),
            "scheme": statements.scheme_line(survey),
            "photographs": photographs,
            "method": statements.method(survey),
            "limits": statements.limits(survey),
            "weights": statements.weights(survey),
            "companions": list(companions.items()),
        }
        return typeset("survey.typ", data, bench, path) + [
            f"{each['name']} has no picture in the PDF: its file and its preview are unreadable."
            for each in photographs
            if each["figure"] and each["figure"]["missing"]
        ]
