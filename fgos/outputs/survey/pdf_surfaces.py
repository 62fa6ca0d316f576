"""The body of the PDF: the plans, and each surface's crack map with its schedule."""

import math
from collections.abc import Callable, Iterable, Iterator

from ...io.listing import some
from ...job.edits import Review
from ...site.classes import CHECK_ON_SITE
from ...site.entries import SiteCrack, all_said
from ...site.photographs import natural
from ...site.surfaces import Surface, View
from . import blocks, statements, wording
from .blocks import Block, Cell
from .findings import DEFECT_COLOUR, Survey
from .maps import Box, Maps
from .paging import ASIDE, FACT, Paging
from .pdf_summary import class_cell, priority_cell
from .wording import count, sentence_case

OnDone = Callable[[int], object]  # hears how many more photographs have been drawn

GUTTER = 2.5  # mm between photographs
LISTED_CRACKS = 100  # for each photograph of a surface; the schedule has all
FEW_CRACKS, MANY_CRACKS = 12, 40  # between a small, a middling and a large map of one photograph
NARROW_MAP, BRIEF_REMARK = 0.35, 30  # such a share of the width leaves room for a short table
CROWDED = 60  # with more, a mosaic's photographs are shown large, with the numbers
BASIS_MARKS = {"gauge": " G", "mask": " M", "photograph": ""}
KEY = (
    "A crack has the colour of its class, and its number on that surface. D marks another defect, "
    "and a ring where a gauge was read. A dashed black line shows what the scale was taken from, "
    "and pale areas were left out by the reviewer."
)


def plans(survey: Survey, maps: Maps, paging: Paging) -> Iterator[Block]:
    results = {result.name: result for result in survey.results}
    for plan in survey.plans:
        full = paging.width * min(plan.size[0] / plan.size[1], 1.1)
        figure = maps.plan(plan, (paging.width, paging.map_height(0.75 * full, full, full, 0)))
        yield {"kind": "map", "title": plan.title, "figure": figure, "pairs": []}
        pinned, rows = {pin.name for pin in plan.pins}, []
        for result in (result for name, result in results.items() if name in pinned):
            place = survey.schedule.place_of(result.name)
            found = [defect.label for defect in survey.defects_in(result)]
            found += [crack.label for crack in survey.cracks_in(result)]
            shows = (some(found, 6) or "Nothing recorded") if place else wording.state(result)
            surface = place[0].label if place else ""
            rows.append([survey.numbers[result.name], result.image, surface, shows])
        columns = {"Pin": "14", "Photograph": "1fr", "Surface": "17", "Shows": "1.2fr"}
        yield from blocks.table(columns, rows)


def _listed(cracks: list[SiteCrack], most: int) -> list[SiteCrack]:
    """Where there are too many: those that a person touched, then the widest and the longest."""
    touched = [c for c in cracks if c.gauges or c.note or c.priority or c.recommendation]
    widest = sorted(cracks, key=lambda c: -(c.width.mm if c.width else c.width_p95_px))
    longest = sorted(cracks, key=lambda c: -c.length_px)
    ranked = [*touched, *(crack for pair in zip(widest, longest, strict=True) for crack in pair)]
    chosen = set(list(dict.fromkeys(crack.number for crack in ranked))[: max(most, len(touched))])
    return [crack for crack in cracks if crack.number in chosen]


def _crack_remarks(survey: Survey, crack: SiteCrack) -> str:
    scheme, on_width = survey.schedule.scheme, []
    if flags := statements.flags(crack):
        on_width.append(f"{sentence_case(', '.join(flags))}.")
    if scheme and len(scheme.labels) > 2 and crack.width_class == CHECK_ON_SITE:
        on_width.append(f"{wording.could_be(crack)}.")  # of two classes, it could only be either
    on_width.append(statements.gauge_remark(crack))
    return all_said([" ".join(on_width).strip(), crack.note, crack.recommendation])


def _schedule(survey: Survey, surface: Surface, cracks: list[SiteCrack]) -> Iterator[Block]:
    def seen_in(names: Iterable[str]) -> str:
        numbers = sorted({survey.numbers[name] for name in names}, key=natural)
        return some(numbers, 4 if len(numbers) == 4 else 3) if len(surface.views) > 1 else ""

    last = {"Seen in": "26", "Priority": "16", "Remarks": "1fr"}
    rows: list[list[Cell]] = [
        [
            defect.label,
            blocks.swatch(sentence_case(defect.kind), DEFECT_COLOUR),
            wording.defect_area(defect),
            seen_in(drawing.name for drawing in defect.drawings),
            priority_cell(defect),
            all_said([defect.note, defect.recommendation]),
        ]
        for defect in survey.schedule.defects_on(surface)
    ]
    yield from blocks.table({"Defect": "15", "Kind": "34", "Area": ">26", **last}, rows)
    rows = [
        [
            crack.label,
            wording.crack_length(crack),
            wording.crack_width(crack) + (BASIS_MARKS[crack.width.basis] if crack.width else ""),
            class_cell(survey, crack.width_class) if crack.verdict else "",
            seen_in(sighting.name for sighting in crack.sightings),
            priority_cell(crack),
            _crack_remarks(survey, crack),
        ]
        for crack in cracks
    ]
    first = {"Crack": "14", "Length": ">17", "Width": ">29", "Class": "26"}
    yield from blocks.table(first | last, rows)


def _named(survey: Survey, view: View) -> str:
    return f"{survey.numbers[view.result.name]} {view.result.image.rpartition('/')[2]}"


def _facts(survey: Survey, surface: Surface) -> list[tuple[str, Cell]]:
    cracks, views = survey.schedule.cracks_on(surface), surface.views
    found = count(len(cracks), "crack") if cracks else "No crack"
    if length := sum(crack.length_mm or 0 for crack in cracks):
        found += f", {wording.length(length)} in all"
    if defects := survey.schedule.defects_on(surface):
        found += f"; {count(len(defects), 'other defect')}"
    own = [view.plane for view in views if view.plane and view.plane.source != "overlap"]
    scale = wording.scale(own[0] if own else surface.plane)
    if surface.plane is None and any(view.result.scale_refused for view in views):
        scale = "None, because its scales disagree: measured in pixels"
    if errors := [math.ceil(c.scale_error_percent) for c in cracks if c.scale_error_percent]:
        extremes = dict.fromkeys((min(errors), max(errors)))
        scale += f". Uncertain by {' to '.join(map(str, extremes))}%"
    pairs: list[tuple[str, Cell]] = [("Found", found), ("Scale", scale)]
    if len(views) == 1:
        pairs += [
            ("Photograph", _named(survey, views[0])),
            ("Taken", wording.taken(views[0].result)),
        ]
    else:
        pairs.append(("Photographs", f"{len(views):,}, laid together"))
    if waiting := sum(view.result.review == Review.UNREVIEWED for view in views):
        text = f"{waiting:,} not reviewed" if len(views) > 1 else "Not reviewed"
        pairs.append(("Review", blocks.alarming(text)))
    if lines := sum(len(survey.unjudged.get(view.result.name, [])) for view in views):
        pairs.append(("Doubtful", f"{count(lines, 'line')}, dashed in blue and not counted"))
    return [(label, value) for label, value in pairs if value]


def _photographs(
    survey: Survey, maps: Maps, paging: Paging, views: list[View], large: bool
) -> Iterator[Block]:
    across = 2 if large else 4
    box = (paging.width + GUTTER) / across - GUTTER, 0.8 * paging.width / across
    pictures = [(maps.view(view, box, numbered=large), _named(survey, view)) for view in views]
    yield from blocks.gallery(pictures, across)
    for view in views:
        if view.result.note:
            yield blocks.paragraph(view.result.note, lead=f"Note on {_named(survey, view)}")


def _short(tables: list[Block]) -> bool:
    """Whether there is one table, with few rows and columns and no long remark."""
    if [block["kind"] for block in tables] != ["table"]:
        return False
    heads, cells = tables[0]["heads"], tables[0]["cells"]
    brief = all(len(cell) <= BRIEF_REMARK for cell in cells if isinstance(cell, str))
    return brief and len(heads) <= 5 and len(cells) <= FEW_CRACKS * len(heads)


def _map_box(paging: Paging, surface: Surface, cracks: int, after: list[Block]) -> Box:
    """As large as its cracks need, or else as suits the room on the page."""
    width, (high, wide) = paging.width, surface.size
    following = sum(sum(paging.pieces(block)) for block in after)
    if len(surface.views) > 1:  # its photographs follow, four across
        following += math.ceil(len(surface.views) / 4) * width / 4.5
    if len(surface.views) > 1 or cracks > MANY_CRACKS:
        sizes = (0.45, 0.7, 1.0)
    elif _short(after) and wide / high < 0.85:  # upright, with its table beside it
        return NARROW_MAP * width, paging.map_height(0.38 * width, 0.5 * width, width, 0)
    else:
        sizes = (0.38, 0.56, 0.8) if cracks > FEW_CRACKS else (0.3, 0.46, 0.8)
    least, usual, most = (width * min(share, high / wide) for share in sizes)
    least = min(least, 0.65 * width * high / wide)  # a long, low one may be less than full width
    height = paging.map_height(least, usual, most, following)
    if height * wide / high < width - ASIDE:
        return width - ASIDE - 1, height
    # Its facts go under it, if that leaves it larger than with them beside it.
    lowered = min(paging.map_height(least, usual, most, following + 4 * FACT), height)
    return (
        (width, lowered) if lowered * wide / high > width - ASIDE else (width - ASIDE - 1, height)
    )


def _surface(survey: Survey, maps: Maps, paging: Paging, surface: Surface) -> Iterator[Block]:
    cracks, views = survey.schedule.cracks_on(surface), list(surface.views)
    listed = _listed(cracks, LISTED_CRACKS * len(views))
    after = list(_schedule(survey, surface, listed))
    if more := len(cracks) - len(listed):
        after.append(blocks.paragraph(f"The spreadsheet lists {count(more, 'further crack')}."))
    if len(views) == 1 and views[0].result.note:
        after.append(blocks.paragraph(views[0].result.note, lead="Note"))
    box = _map_box(paging, surface, len(cracks), after)
    figure = maps.surface(surface, box, _listed(listed, LISTED_CRACKS))
    title = f"{surface.label}  {surface.element}".strip()
    card = {"kind": "map", "title": title, "figure": figure, "pairs": _facts(survey, surface)}
    if figure["size"][0] <= NARROW_MAP * paging.width + 0.1 and _short(after):
        card["beside"] = after.pop()
    yield card
    yield from after
    if len(views) > 1:
        crowded = len(cracks) > CROWDED or figure["unlabelled"] > 0
        yield from _photographs(survey, maps, paging, views, large=crowded)
    elif figure["unlabelled"]:
        yield blocks.paragraph(f"The map has no room for {count(figure['unlabelled'], 'number')}.")


def _marked(survey: Survey, surface: Surface) -> bool:
    doubtful = any(view.result.name in survey.unjudged for view in surface.views)
    schedule = survey.schedule
    return bool(schedule.cracks_on(surface) or schedule.defects_on(surface) or doubtful)


def crack_maps(survey: Survey, maps: Maps, paging: Paging, on_done: OnDone) -> Iterator[Block]:
    marked = [surface for surface in survey.schedule.surfaces if _marked(survey, surface)]
    if marked:
        yield blocks.caption(KEY)
    for surface in marked:
        yield from _surface(survey, maps, paging, surface)
        on_done(len(surface.views))


def clear_surfaces(survey: Survey, maps: Maps, paging: Paging, on_done: OnDone) -> Iterator[Block]:
    """The photographs of surfaces on which nothing was recorded, by element."""
    by_element: dict[str, list[View]] = {}
    for surface in survey.schedule.surfaces:
        if not _marked(survey, surface):
            by_element.setdefault(surface.element, []).extend(surface.views)
    for element, views in by_element.items():
        if element:
            yield blocks.caption(element)
        yield from _photographs(survey, maps, paging, views, large=False)
        on_done(len(views))
