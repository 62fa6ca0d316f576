"""From the widths at a mask's stations to the width fields of each of its cracks."""

import numpy as np

from .brightness import Brightness
from .crack import FLAG_BITS, RESOLUTION_LIMIT_PX, WIDTHS, flag_words
from .dips import find_dips
from .stations import POINTS, Course, by_station, degrees, preferred
from .stretches import summarise
from .widths import read_widths

# Shares of a crack's length: that must be readable, and that earn it a station's flag.
READABLE_SHARE, FLAG_SHARE = 0.25, 0.4


def crack_widths(
    course: Course, label: np.ndarray, of_mask: np.ndarray, brightness: Brightness | None
) -> dict[str, list]:
    """Fields of ``Crack``, each with a value for every crack.

    ``label`` (S,) is each station's crack, and ``of_mask`` (3, C) the mask's three widths.
    """
    count = of_mask.shape[1]
    width = np.where(course.clear, 2 * by_station(course.radius), of_mask[0, label])
    uncertainty, blur = np.zeros(label.size), np.full(label.size, None)
    figures, doubts = of_mask, np.zeros_like(of_mask)
    read, bits = np.zeros(count, bool), np.zeros(count, int)
    if brightness is not None:
        found = read_widths(course, find_dips(brightness, course))

        def share(values: np.ndarray) -> np.ndarray:
            return np.bincount(label, course.length * values) / np.bincount(label, course.length)

        read = share(found.readable) >= READABLE_SHARE
        used = preferred(found.readable & preferred(course.clear, label), label)
        of_photo, doubts = summarise(
            course.length[used], found.width[used], found.uncertainty[used], label[used]
        )
        figures = np.where(read, of_photo, of_mask)
        # A station that cannot be read stands at its crack's median, with all of that as doubt.
        width = np.where(read[label], np.where(used, found.width, figures[0, label]), width)
        guessed = np.hypot(doubts[0], figures[0] / 2)[label]
        uncertainty = np.where(used, found.uncertainty, guessed) * read[label]
        blur = np.where(used & read[label], found.blur.round(2), blur)
        for name, bit in FLAG_BITS.items():
            if name != "unreadable":
                bits |= bit * (share(found.flags & bit > 0) >= FLAG_SHARE)
        bits[~read] = FLAG_BITS["unreadable"]

    figures = figures.round(2)
    columns = {
        "at_resolution_limit": figures[0] < RESOLUTION_LIMIT_PX,
        "width_source": np.where(read, "photograph", "mask"),
        "width_flags": np.array([flag_words(value) for value in bits.tolist()]),
        "mask_width_px": of_mask[0].round(2),
    }
    for (name, margin), figure, doubt in zip(WIDTHS.items(), figures, doubts, strict=True):
        columns[f"{name}_px"] = figure
        columns[f"{margin}_px"] = np.where(read, doubt.round(2), np.array(None))
    fields = {name: column.tolist() for name, column in columns.items()}

    direction = degrees(course.xy[POINTS - 1 :: POINTS] - course.xy[::POINTS])
    width = np.minimum(width, figures[2, label])
    sizes = np.column_stack([course.length.clip(min=0.01), width, uncertainty]).round(2)
    stations = np.column_stack([by_station(course.xy).round(1), direction, sizes])
    members = np.split(np.argsort(label, kind="stable"), np.cumsum(np.bincount(label))[:-1])
    fields["stations"] = [stations[rows].tolist() for rows in members]
    fields["station_blur_px"] = [blur[rows].tolist() for rows in members]
    return fields
