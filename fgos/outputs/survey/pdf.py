"""The client's PDF: its sections in order, and those that close it."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

from ...io.files import printable
from ...job.job import StoredJob
from ...site.details import PAPERS
from . import blocks, pdf_summary, pdf_surfaces, statements, wording
from .blocks import Block, Cell
from .findings import Survey, inputs
from .maps import Maps
from .paging import Paging
from .typesetting import typeset_blocks, workbench
from .wording import count


def _method(survey: Survey) -> Iterator[Block]:
    for lead, text in statements.method(survey):
        yield blocks.paragraph(text, lead)
    yield blocks.heading("Limits", 2)
    yield {"kind": "list", "entries": statements.limits(survey)}
    if models := statements.models(survey):
        yield blocks.heading("The detector", 2)
    for model, photographs in models.items():
        yield blocks.facts(
            [
                ("Weights", f"{model.name}, for {count(photographs, 'photograph')}"),
                ("Terms", model.terms),
                ("SHA-256", blocks.digest(model.sha256)),
                ("Settings", model.settings),
            ]
        )


def _register(survey: Survey, companions: dict[str, str]) -> Iterator[Block]:
    rows: list[list[Cell]] = []
    hashes: list[list[Cell]] = []
    for result in survey.results:
        number, place = survey.numbers[result.name], survey.schedule.place_of(result.name)
        taken = [wording.taken(result), wording.position(result) if survey.details.gps else ""]
        review = wording.sentence_case(wording.state(result))
        review += f": {result.changes}" if place and result.changes else ""
        surface = place[0].label if place else ""
        rows.append([number, result.image, surface, "\n".join(filter(None, taken)), review])
        (_, first), *others = inputs(result)
        named = [(f"{result.image} (mask)" if others else result.image, first)]
        named += [(printable(path.name), digest) for path, digest in others]
        hashes += [[number, name, blocks.digest(digest)] for name, digest in named if digest]
    columns = {"No.": "13", "Photograph": "1fr", "Surface": "16", "Taken": "43", "Review": "1fr"}
    yield from blocks.table(columns, rows)
    yield blocks.heading("File hashes", 2)
    yield blocks.caption("These identify the files that it was made from, and that go with it.")
    hashes += [["", name, blocks.digest(digest)] for name, digest in companions.items()]
    yield from blocks.table({"No.": "13", "File": "1fr", "SHA-256": "90"}, hashes)


def _numbered(sections: dict[str, Iterator[Block]]) -> Iterator[Block]:
    """Each under its heading. One with nothing to say is left out."""
    numbers = itertools.count(1)
    for title, content in sections.items():
        if first := next(content, None):
            yield blocks.heading(f"{next(numbers)}  {title}")
            yield first
            yield from content


def write_pdf(
    path: Path,
    survey: Survey,
    job: StoredJob,
    companions: dict[str, str],
    on_progress: Callable[[int, int], object],
) -> list[str]:
    """``companions`` are the hashes of the files that go with it, by name. Returns warnings."""
    done = 0

    def on_done(photographs: int) -> None:
        nonlocal done
        done += photographs
        on_progress(done, len(survey.assessed))

    details = survey.details
    everywhere = {
        "title": details.title.strip() or "Crack survey",
        "organisation": details.organisation,
        "reference": details.reference,
        "author": details.inspector,
        "page": PAPERS[details.paper],
        "draft": survey.draft,
        "standing": survey.standing,
    }
    with workbench() as bench:
        if survey.logo:
            (bench / "logo.png").write_bytes(survey.logo)
        maps, paging = Maps(job, survey, bench), Paging(PAPERS[details.paper])
        drawing = survey, maps, paging
        sections = {
            "Summary": pdf_summary.summary(survey),
            "Quantities by element": pdf_summary.by_element(survey),
            "Recommendations": pdf_summary.recommendations(survey),
            "To be checked": pdf_summary.to_check(survey),
            "Plans": pdf_surfaces.plans(*drawing),
            "Crack maps": pdf_surfaces.crack_maps(*drawing, on_done),
            "Surfaces with nothing recorded": pdf_surfaces.clear_surfaces(*drawing, on_done),
            "Method and limits": _method(survey),
            "Register of photographs": _register(survey, companions),
        }
        content = itertools.chain([pdf_summary.cover(survey)], _numbered(sections))
        warnings = typeset_blocks("survey.typ", everywhere, paging.following(content), bench, path)
    return warnings + [
        f"{name} has no picture in the PDF: neither its file nor its preview can be read."
        for name in maps.missing
    ]
