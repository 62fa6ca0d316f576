"""A survey's sentences. They describe what was done in this job, and not all that could be."""

from collections import Counter
from typing import Any

from ... import __version__
from ...io.files import printable
from ...io.listing import some
from ...measurement.crack import WIDTH_FLAGS
from ...site.classes import CHECK_ON_SITE, DRAWN_MASK_PX, MODEL_MASK_PX, OWN
from .findings import Photograph, Survey, count, inputs

NAMED_CRACKS = 12
TERMS = {
    None: "None came with these weights. Ask whoever supplied them.",
    "non-commercial": "For non-commercial use only: research and education. No warranty.",
    "Apache-2.0": "Under the Apache License 2.0, which allows commercial use. No warranty.",
}


def mm(value: float) -> str:
    """A width, without more digits than a gauge gives."""
    return f"{value:.{2 if value < 10 else 1}f}"


def length(value_mm: float) -> str:
    return f"{value_mm / 1000:,.2f} m" if value_mm >= 1000 else f"{value_mm:,.0f} mm"


def when(stamp: str | None) -> str:
    return (stamp or "").replace("T", " ")


def position(survey: Survey, photograph: Photograph) -> str:
    north, east = photograph.result.latitude, photograph.result.longitude
    if not survey.details.gps or north is None or east is None:
        return ""
    return f"{abs(north):.6f}° {'NS'[north < 0]}, {abs(east):.6f}° {'EW'[east < 0]}"


def scale(photograph: Photograph) -> str:
    plane = photograph.result.plane
    if plane is None:
        return "None: measured in pixels"
    if plane.source in ("given", "table", "geotiff"):
        return plane.description
    return f"{plane.description}: {plane.mm_per_px:.3g} mm/px{'' if plane.uniform else ' there'}"


def hashes(photograph: Photograph) -> list[tuple[str, str]]:
    """The name and SHA-256 of each file that it was made from."""
    (_, digest), *others = inputs(photograph.result)
    name = photograph.result.image + " (mask)" * bool(others)
    return [(name, digest or ""), *((printable(path.name), other or "") for path, other in others)]


def attention(photograph: Photograph) -> list[str]:
    """What somebody still has to do or decide about a photograph."""
    result, items = photograph.result, []
    if result.error:
        return [f"Could not be inspected: {result.error}"]
    if not photograph.assessed:
        return ["To be retaken. It is left out of all totals."]
    if unsure := [crack.number for crack in photograph.cracks if crack.label == CHECK_ON_SITE]:
        items.append(
            f"Check the width on site: crack{'s' * (len(unsure) > 1)} {some(unsure, NAMED_CRACKS)}."
        )
    if pieces := [row["crack"] for row in photograph.to_check]:
        items.append(
            f"Doubtful and not counted, but long or wide enough to matter: "
            f"piece{'s' * (len(pieces) > 1)} {some(pieces, NAMED_CRACKS)}."
        )
    if unscaled := [crack.number for crack in photograph.cracks if crack.length_mm is None]:
        items.append(
            f"No scale, so {count(len(unscaled), 'crack')} could not be measured in millimetres."
        )
    return items + [photograph.file_problem] * bool(photograph.file_problem)


def summary(survey: Survey) -> str:
    assessed = [photograph for photograph in survey.photographs if photograph.assessed]
    cracked = [photograph for photograph in assessed if photograph.cracks]
    if cracked:
        text = (
            f"{count(len(survey.cracks), 'crack')} recorded, in {len(cracked):,} of "
            f"{count(len(assessed), 'photograph')} assessed."
        )
    else:
        text = f"No crack was recorded in {count(len(assessed), 'photograph')} assessed."
    widest = [(p.widest.width.mm, p) for p in cracked if p.widest and p.widest.width]
    if widest:
        width, photograph = max(widest, key=lambda pair: pair[0])
        assert photograph.widest
        text += (
            f" The widest, at {mm(width)} mm, is crack {photograph.widest.number} of "
            f"photograph {survey.photographs.index(photograph) + 1}."
        )
    if unscaled := sum(crack.length_mm is None for crack in survey.cracks):
        text += f" The total length leaves out {count(unscaled, 'crack')} with no scale."
    if left_out := len(survey.photographs) - len(assessed):
        text += f" Not assessed: {count(left_out, 'photograph')}."
    if pieces := sum(len(photograph.to_check) for photograph in assessed):
        text += f" Still to be judged, and not counted: {count(pieces, 'doubtful piece')}."
    return text


def scheme_line(survey: Survey) -> str:
    if survey.scheme is None:
        return "No width classes were applied."
    if survey.scheme.name == OWN:
        return f"Classes: the inspector's own, from {survey.scheme.title}."
    return f"Classes after {survey.scheme.title}, for {survey.scheme.use}."


def _modelled(survey: Survey) -> list[Photograph]:
    return [p for p in survey.photographs if p.assessed and p.result.settings.get("weights")]


def method(survey: Survey) -> list[tuple[str, str]]:
    """Headings and paragraphs."""
    assessed = [photograph for photograph in survey.photographs if photograph.assessed]
    modelled = _modelled(survey)
    bases = Counter(crack.width.basis for crack in survey.cracks if crack.width)
    finding = []
    if modelled:
        finding.append(
            f"A neural network marked the cracks in {count(len(modelled), 'photograph')}."
        )
    if judged := sum(photograph.result.second_opinion == "used" for photograph in modelled):
        finding.append(
            f"In {judged:,}, a second model judged each piece, and set aside as doubtful those "
            "that look like joints, stains or other lines. They count only once restored."
        )
    if given := len(assessed) - len(modelled):
        finding.append(f"For {count(given, 'photograph')}, the cracks were supplied as masks.")
    widths = [
        "Length runs along the middle of a crack, with all its branches. A crack's width is that "
        "which 95% of its length does not exceed."
    ]
    if bases["photograph"]:
        widths.append(
            "It is read from the darkness of the photograph across the crack. Its uncertainty (±) "
            "is meant to hold nine times in ten, and includes that of a measured scale."
        )
    if bases["mask"]:
        widths.append(
            "A width marked M is that of the marked area, and has no measured uncertainty. It is "
            f"allowed ±{DRAWN_MASK_PX:g} px in a supplied mask, and in the network's the larger of "
            f"±{MODEL_MASK_PX:g} px and half the width."
        )
    if bases["gauge"]:
        widths.append(
            "A width marked G is the largest gauge reading on that crack. It is taken as read, "
            "and overrides the measured one."
        )
    paragraphs = [
        ("Finding cracks", " ".join([*finding, f"The software was mmseg-fgos {__version__}."])),
        (
            "Review",
            f"A person reviewed {len(assessed) - len(survey.unreviewed):,} of "
            f"{count(len(assessed), 'photograph')} assessed. Changes are listed with each.",
        ),
        (
            "Scale",
            "Each photograph says where its scale came from. A marker or a rectangle also corrects "
            "for perspective. Any other scale holds only for a surface seen face on.",
        ),
        ("Length and width", " ".join(widths)),
    ]
    flags = {word for crack in survey.cracks for word in crack.row["width_flags"].split()}
    if meanings := [f"“{word}”: {text}" for word, text in WIDTH_FLAGS.items() if word in flags]:
        paragraphs.append(("Flags on widths", " ".join(meanings)))
    if survey.scheme:
        paragraphs.append(
            (
                "Classes",
                f"{scheme_line(survey)} A crack counts whole under the class of its width. Where "
                f"the uncertainty spans a limit, it is marked “{CHECK_ON_SITE}”. A crack with "
                "neither a scale nor a gauge reading has no class.",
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
        "A crack that shows in two photographs is counted in both.",
    ]
    if survey.scheme:
        items.append(
            "A class is a suggestion from width alone. Schemes also weigh things that a "
            "photograph does not show."
            + " The limits were taken from secondary sources: check them against the edition "
            "that governs the job." * (survey.scheme.name != OWN)
        )
    return items


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        given = ((key, each) for key, each in value.items() if each is not None)
        return "; ".join(f"{key.replace('_', ' ')}: {_in_words(each)}" for key, each in given)
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def weights(survey: Survey) -> list[dict[str, Any]]:
    """Each model that was used, with its hash and the terms that came with it."""
    used: dict[str, dict[str, Any]] = {}
    for photograph in _modelled(survey):
        settings = dict(photograph.result.settings)
        terms = settings.pop("licence", None)
        each = {
            "name": settings.pop("weights"),
            "sha256": settings.pop("weights_sha256", ""),
            "terms": TERMS.get(terms, terms),
            "settings": _in_words(settings),
        }
        used.setdefault(str(each), {**each, "photographs": 0})["photographs"] += 1
    return list(used.values())
