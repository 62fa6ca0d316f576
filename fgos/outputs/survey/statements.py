"""A survey's sentences. They describe what was done in this job, and not all that could be."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from ... import __version__
from ...job.results import Result
from ...measurement.crack import WIDTH_FLAGS
from ...site.classes import CHECK_ON_SITE, DRAWN_MASK_PX, MODEL_MASK_PX, OWN
from ...site.entries import SiteCrack
from . import wording
from .findings import Survey, gauge_disagrees
from .wording import count

NON_COMMERCIAL = "non-commercial"
TERMS = {
    None: "No terms came with these weights. Ask whoever supplied them.",
    NON_COMMERCIAL: "For non-commercial use only: research and education. No warranty.",
    "Apache-2.0": "Under the Apache License 2.0, which allows commercial use. No warranty.",
}


@dataclass(frozen=True)
class Model:
    """Weights that marked some of the photographs, with the settings that they ran under."""

    name: str
    sha256: str
    licence: str | None
    settings: str

    @property
    def terms(self) -> str:
        return TERMS.get(self.licence) or str(self.licence)


def _modelled(survey: Survey) -> list[Result]:
    return [result for result in survey.assessed if result.settings.get("weights")]


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        given = ((key, each) for key, each in value.items() if each is not None)
        return "; ".join(f"{key.replace('_', ' ')}: {_in_words(each)}" for key, each in given)
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def models(survey: Survey) -> Counter[Model]:
    """How many photographs each marked."""
    used: Counter[Model] = Counter()
    for result in _modelled(survey):
        rest = dict(result.settings)
        named = rest.pop("weights"), rest.pop("weights_sha256", ""), rest.pop("licence", None)
        used[Model(*named, _in_words(rest))] += 1
    return used


def restricted(survey: Survey) -> bool:
    """Whether any of its findings came from weights that are not for commercial work."""
    return any(model.licence == NON_COMMERCIAL for model in models(survey))


def terms(survey: Survey) -> list[str]:
    lines = [f"Terms of the detector ({model.name}): {model.terms}" for model in models(survey)]
    if restricted(survey) and survey.details.non_commercial:
        lines.append("The inspector declares that this work is non-commercial.")
    return list(dict.fromkeys(lines))


def widest(survey: Survey) -> tuple[str, SiteCrack] | None:
    """The largest width in millimetres, and what it may be called.

    A crack with no scale may be wider than any that has one.
    """
    cracks = survey.schedule.cracks
    known = [crack for crack in cracks if crack.width]
    if not known:
        return None
    crack = max(known, key=lambda crack: crack.width.mm if crack.width else 0)
    if len(known) == len(cracks):
        return "widest crack", crack
    if all(each.length_mm is None for each in known):
        return "largest gauge reading", crack
    return "largest known width", crack


def _cracks_found(survey: Survey) -> list[str]:
    total = survey.schedule.total()
    if not total.count:
        return ["No crack was recorded."]
    long = f", {wording.length(total.amount)} long in all" if total.amount else ""
    sentences = [f"It records {count(total.count, 'crack')}{long}."]
    if found := widest(survey):
        title, crack = found
        place = f" ({crack.element})" if crack.element else ""
        sentences.append(f"The {title} is {wording.crack_width(crack)}, at {crack.label}{place}.")
    if total.unscaled == total.count:
        sentences.append("There is no scale, so the photographs give sizes in pixels only.")
    elif total.unscaled:
        sentences.append(
            f"The length leaves out {count(total.unscaled, 'crack')} with no scale, "
            "which may be longer or wider."
        )
    return sentences


def _defects_found(survey: Survey) -> list[str]:
    kinds = []
    for total in survey.schedule.by_kind():
        sizes = [wording.area(total.amount)] if total.amount else []
        if total.unscaled:
            sizes.append(f"{total.unscaled:,} with no scale")
        kinds.append(f"{total.label} in {count(total.count, 'place')} ({', '.join(sizes)})")
    return [f"Other defects: {'; '.join(kinds)}."] if kinds else []


def summary(survey: Survey) -> str:
    schedule = survey.schedule
    extent = count(len(survey.assessed), "photograph")
    if named := [element for element in schedule.elements if element]:
        extent = f"{named[0] if len(named) == 1 else count(len(named), 'element')}, in {extent}"
    sentences = [f"This survey covers {extent}.", *_cracks_found(survey), *_defects_found(survey)]
    if priorities := Counter(entry.priority for entry in survey.actions if entry.priority):
        listed = ", ".join(f"{number:,} {name}" for name, number in priorities.items())
        sentences.append(f"Priorities: {listed}.")
    if shortest := str(survey.shortest):
        sentences.append(f"Cracks shorter than {shortest} are not recorded.")
    if schedule.left_out:
        sentences.append(f"Not assessed: {count(len(schedule.left_out), 'further photograph')}.")
    if lines := sum(map(len, survey.unjudged.values())):
        sentences.append(f"Not counted until they are reviewed: {count(lines, 'doubtful line')}.")
    return " ".join(sentences)


def scheme_line(survey: Survey) -> str:
    scheme = survey.schedule.scheme
    return f"Width classes: {scheme.description}." if scheme else "No width classes were applied."


def class_widths(survey: Survey) -> dict[str, str]:
    """The widths of each class, in words."""
    scheme = survey.schedule.scheme
    own = dict(zip(scheme.labels, scheme.ranges, strict=True)) if scheme else {}
    return own | {CHECK_ON_SITE: "the ± spans a limit"}


def gauge_remark(crack: SiteCrack) -> str:
    if not crack.gauges:
        return ""
    readings = ", ".join(wording.gauge(reading.width_mm) for reading in crack.gauges)
    seen = wording.photographed_width(crack)
    if gauge_disagrees(crack):
        return f"Gauge: {readings}, far from the {seen} in the photograph."
    return f"Gauge: {readings}; photograph: {seen}."


def flags(crack: SiteCrack) -> list[str]:
    return [word for word in crack.width_flags.split() if word in WIDTH_FLAGS]


def _finding(survey: Survey) -> str:
    modelled, sentences = _modelled(survey), []
    if modelled:
        sentences.append(
            f"A neural network marked the cracks in {count(len(modelled), 'photograph')}."
        )
    opinions = [str(result.second_opinion).partition(":")[0] for result in modelled]
    if judged := sum(word in ("used", "lines only", "unavailable") for word in opinions):
        sentences.append(
            f"A second network checked the lines in {judged:,}, helped by DINOv2 in "
            f"{opinions.count('used'):,}."
        )
    if doubtful := sum(result.totals["doubtful"] for result in modelled):
        sentences.append(
            "Lines that look more like joints, stains or cables were set aside as doubtful, and "
            f"count only if the reviewer restored them. The spreadsheet lists the {doubtful:,} "
            "that stay aside."
        )
    if given := len(survey.assessed) - len(modelled):
        sentences.append(f"For {count(given, 'photograph')}, the cracks were supplied as masks.")
    if survey.schedule.defects:
        sentences.append("Other defects were outlined by hand.")
    reviewed = len(survey.assessed) - len(survey.unreviewed)
    extent = f"{reviewed:,} of {count(len(survey.assessed), 'photograph')}"
    sentences.append(f"A person reviewed {extent if survey.unreviewed else 'every photograph'}.")
    return " ".join([*sentences, f"The software was mmseg-fgos {__version__}."])


def _sizes(survey: Survey) -> str:
    bases = {crack.width.basis for crack in survey.schedule.cracks if crack.width}
    sentences = [
        "Length runs along the middle of a crack, with all its branches.",
        "A crack's width is that which 95% of its length does not exceed.",
    ]
    if any(crack.bridges for crack in survey.schedule.cracks):
        sentences.insert(1, "Short gaps in a crack, dotted on the map, count in its length.")
    if "photograph" in bases:
        sentences.append(
            "It is read from the darkness of the photograph across the crack. Its uncertainty (±) "
            "is meant to hold nine times in ten, and includes that of a measured scale."
        )
    if "mask" in bases:
        sentences.append(
            "A width marked M is that of the marked area, and has no measured uncertainty. It is "
            f"allowed ±{DRAWN_MASK_PX:g} px in a supplied mask, and in the network's the larger of "
            f"±{MODEL_MASK_PX:g} px and half the width."
        )
    if "gauge" in bases:
        sentences.append(
            "A width marked G is the largest gauge reading on that crack. It is taken as read, "
            "and overrides the measured one. The map shows where each was read."
        )
    return " ".join(sentences)


def method(survey: Survey) -> list[tuple[str, str]]:
    """Headings and paragraphs."""
    paragraphs = [
        ("Finding cracks", _finding(survey)),
        (
            "Surfaces",
            "Photographs that overlap are laid together as one surface, on which a crack has one "
            "number and counts once: S2-3 is crack 3 of surface 2. Each stretch takes its width "
            "from the finest sharp photograph of it.",
        ),
        (
            "Scale",
            "Each surface says where its scale came from. A marker or a rectangle also corrects "
            "for perspective. Any other scale holds only for a surface seen face on.",
        ),
        ("Length and width", _sizes(survey)),
    ]
    used = {word for crack in survey.schedule.cracks for word in flags(crack)}
    if meanings := [f"“{word}”: {text}" for word, text in WIDTH_FLAGS.items() if word in used]:
        paragraphs.append(("Remarks on widths", " ".join(meanings)))
    if (scheme := survey.schedule.scheme) and scheme.limits_mm:
        paragraphs.append(
            (
                "Classes",
                "A crack counts whole under the class of its width. Where the uncertainty spans a "
                f"limit, it is marked “{CHECK_ON_SITE}”. A crack with neither a scale nor a gauge "
                "reading has no class.",
            )
        )
    return paragraphs


def limits(survey: Survey) -> list[str]:
    items = [
        "This records what the photographs show. It does not assess cause, depth, movement or "
        "structural safety, nor any surface that was not photographed.",
        "Cracks that are faint, painted over, in shadow or much finer than a pixel can be missed. "
        "Joints, stains and cables can be taken for cracks. None recorded does not prove that "
        "there are none.",
        "A width from a photograph is no certified gauge reading. Broken edges, dirt and damp make "
        "a crack look wider. Check on site any width that decides something.",
        "Millimetres assume one flat surface, with the scale lying on it. Lens distortion is not "
        "corrected.",
    ]
    if len(survey.schedule.surfaces) > 1:
        items.append("A crack that shows on two separate surfaces is counted on both.")
    if (scheme := survey.schedule.scheme) and scheme.limits_mm:
        items.append(
            "A class is a suggestion from width alone. Schemes also weigh things that a "
            "photograph does not show."
        )
        if scheme.name != OWN:
            items.append(
                "The classes' limits were taken from secondary sources: check them against the "
                "edition that governs the job."
            )
    return items
