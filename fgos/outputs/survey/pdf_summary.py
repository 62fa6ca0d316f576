"""The front of the PDF: what was found, how much of it, and what is to be done."""

from collections.abc import Iterator, Sequence

from ...io.listing import some
from ...job.records import NoteKind
from ...site.classes import CHECK_ON_SITE
from ...site.details import TEXTS
from ...site.entries import UNSCALED, Defect, SiteCrack
from ...site.schedule import Total
from . import blocks, statements, wording
from .blocks import Block, Cell
from .findings import DEFECT_COLOUR, Survey, gauge_disagrees
from .wording import count, sentence_case

FACTS = ("client", "site", "reference", "date", "inspector")
LEADING = 8  # findings in the summary
PRESSING = ("urgent", "high")
NAMED_CRACKS = 30
QUANTITIES = {"Item": "1fr", "Description": "1.2fr", "Number": ">18", "Quantity": ">26"}


def cover(survey: Survey) -> Block:
    details = survey.details
    facts = [(TEXTS[key], getattr(details, key)) for key in FACTS if getattr(details, key)]
    if days := sorted(result.captured[:10] for result in survey.results if result.captured):
        facts.append(("Photographed", " to ".join(dict.fromkeys((days[0], days[-1])))))
    facts.append(("Issued" if survey.revision else "Prepared", f"{survey.made:%Y-%m-%d}"))
    return {
        "kind": "cover",
        "logo": survey.logo is not None,
        "facts": facts,
        "terms": " ".join(statements.terms(survey)),
        "restricted": statements.restricted(survey),
    }


def _headlines(survey: Survey) -> Block:
    schedule = survey.schedule
    total = schedule.total()
    tiles = [(f"{total.count:,}", "crack" if total.count == 1 else "cracks")]
    if total.amount:
        tiles.append(
            (
                wording.length(total.amount),
                "length with a scale" if total.unscaled else "total length",
            )
        )
    if found := statements.widest(survey):
        tiles.append((wording.crack_width(found[1]), found[0]))
    if defects := len(schedule.defects):
        tiles.append((f"{defects:,}", "other defect" if defects == 1 else "other defects"))
    if pressing := sum(entry.priority in PRESSING for entry in survey.actions):
        tiles.append((f"{pressing:,}", "urgent or high priority"))
    elif unsure := sum(crack.width_class == CHECK_ON_SITE for crack in schedule.cracks):
        tiles.append((f"{unsure:,}", "to check on site"))
    if len(tiles) < 4:
        assessed = len(survey.assessed)
        tiles.append((f"{assessed:,}", "photograph" if assessed == 1 else "photographs"))
    return {"kind": "headlines", "tiles": tiles}


def priority_cell(entry: SiteCrack | Defect) -> Cell:
    text = sentence_case(entry.priority)
    return blocks.alarming(text) if entry.priority in PRESSING else text


def class_cell(survey: Survey, label: str) -> Cell:
    return blocks.swatch(sentence_case(label), survey.colours[label])


def _findings(survey: Survey, entries: Sequence[SiteCrack | Defect]) -> Iterator[Block]:
    rows = []
    for entry in entries:
        if isinstance(entry, Defect):
            found = f"{sentence_case(entry.kind)}, {wording.defect_area(entry)}"
            colour = DEFECT_COLOUR
        else:
            found = f"Crack, {wording.crack_width(entry)} wide, {wording.crack_length(entry)} long"
            found += f": {entry.width_class}" if entry.verdict else ""
            colour = survey.colours[entry.width_class]
        finding = blocks.swatch(found, colour)
        rows.append(
            [entry.label, entry.element, finding, priority_cell(entry), entry.recommendation]
        )
    columns = {
        "Ref.": "14",
        "Element": "25",
        "Finding": "1.15fr",
        "Priority": "16",
        "Recommendation": "1fr",
    }
    return blocks.table(columns, rows)


def _leading(survey: Survey) -> list[SiteCrack | Defect]:
    """What a person singled out, then the largest defects and the widest cracks."""
    schedule = survey.schedule
    defects = sorted(schedule.defects, key=lambda d: (-(d.area_mm2 or 0), -d.area_px))
    cracks = sorted(schedule.cracks, key=lambda c: (-(c.width.mm if c.width else 0), -c.length_px))
    entries = [*survey.actions[:LEADING], *defects[:2], *cracks[:3]]
    return list({entry.label: entry for entry in entries}.values())[: LEADING + 2]


def _quantities(survey: Survey, element: str | None) -> list[list[Cell]]:
    """Rows of an item, its widths, how many there are, and their length or area."""
    schedule, widths = survey.schedule, statements.class_widths(survey)

    def remark(total: Total, text: str = "") -> str:
        partly = total.unscaled and total.label != UNSCALED
        missing = f"{total.unscaled:,} with no scale" if partly else ""
        return "; ".join(filter(None, (text, missing)))

    rows: list[list[Cell]] = []
    for total in schedule.by_class(element) if schedule.scheme else []:
        if total.count or element is None:
            item, note = class_cell(survey, total.label), remark(total, widths.get(total.label, ""))
            rows.append([item, note, f"{total.count:,}", wording.metres(total.amount)])
    total = schedule.total(element)
    sums = f"{total.count:,}", wording.metres(total.amount)
    rows.append([blocks.strong("All cracks"), remark(total), *map(blocks.strong, sums)])
    for total in schedule.by_kind(element):
        item = blocks.swatch(sentence_case(total.label), DEFECT_COLOUR)
        rows.append([item, remark(total), f"{total.count:,}", wording.area(total.amount)])
    return rows


def summary(survey: Survey) -> Iterator[Block]:
    yield _headlines(survey)
    yield blocks.paragraph(statements.summary(survey))
    if survey.details.remarks:
        yield blocks.paragraph(survey.details.remarks)
    if leading := _leading(survey):
        yield blocks.heading("Principal findings", 2)
        yield from _findings(survey, leading)
        yield blocks.heading("Totals", 2)
        yield blocks.caption(statements.scheme_line(survey))
        yield from blocks.table(QUANTITIES, _quantities(survey, None))
    yield {"kind": "sign-off", "issued": survey.revision is not None}


def by_element(survey: Survey) -> Iterator[Block]:
    if len(survey.schedule.elements) < 2:
        return
    rows = [
        [wording.element(element), *row]
        for element in survey.schedule.elements
        for row in _quantities(survey, element)
    ]
    yield from blocks.table({"Element": "1fr", **QUANTITIES}, rows)


def recommendations(survey: Survey) -> Iterator[Block]:
    """All of them, where the summary has no room."""
    if len(survey.actions) > LEADING:
        yield from _findings(survey, survey.actions)


def to_check(survey: Survey) -> Iterator[Block]:
    """What somebody still has to do or decide."""
    schedule, rows = survey.schedule, []
    some_scaled = schedule.total().amount
    for surface in schedule.surfaces:
        cracks, items = schedule.cracks_on(surface), list(surface.notes)
        if unsure := [crack.label for crack in cracks if crack.width_class == CHECK_ON_SITE]:
            items.append(f"Check the width on site: {some(unsure, NAMED_CRACKS)}.")
        for crack in filter(gauge_disagrees, cracks):
            items.append(f"{crack.label}. {statements.gauge_remark(crack)}")
        unscaled = sum(crack.length_mm is None for crack in cracks)
        if unscaled and some_scaled:  # or else the summary has said it of all
            items.append(f"No scale, so {count(unscaled, 'crack')} could not be measured in mm.")
        for view in surface.views:
            for note in view.result.notes:
                if note.kind == NoteKind.GAUGE:
                    items.append(f"{view.result.image}: {note}")
            if problem := survey.file_problems.get(view.result.name):
                items.append(f"{view.result.image}: {problem}")
        if items:
            rows.append([surface.label, surface.element, "\n".join(items)])
    for result in schedule.left_out:
        reason = f"{sentence_case(wording.state(result))}. It is left out of all totals."
        rows.append([survey.numbers[result.name], "", f"{result.image}: {reason} {result.note}"])
    yield from blocks.table({"Ref.": "16", "Element": "32", "What": "1fr"}, rows)
