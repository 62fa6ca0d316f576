"""What the pages are told of a photograph: a short entry for the list, and its details."""

from typing import Any

import cv2
import numpy as np

from ..job.marks import CRACK, DOUBTFUL, REJECTED
from ..job.records import NoteKind, fingerprint
from ..job.results import Result
from ..outputs.tiles import TILE_SIDE, tile_levels

LAYERS = {"cracks": CRACK, "doubtful": DOUBTFUL, "rejected": REJECTED}
GPS = ("latitude", "longitude", "altitude_m")

Box = tuple[int, int, int, int]  # left, top, right and bottom in px, inclusive
Rings = list[list[int]]  # each as x, y of its first corner, then the steps to the others


def version(result: Result) -> str:
    """Changes with the photograph or the model's output, and so the cracks' numbers; not edits."""
    return fingerprint(result.id, result.run.basis)


def entry(result: Result, urls: dict[str, str], positions: bool) -> dict[str, Any]:
    """Its row of summary.csv and a little more. It has tiles if ``urls`` says where."""
    size = result.height_px or 1, result.width_px or 1
    return {
        **{
            key: value for key, value in result.summary_row().items() if positions or key not in GPS
        },
        "name": result.name,
        "version": version(result),
        "revision": result.revision,
        "review": result.review,
        "note": result.note,
        # The pages have their own notice of doubtful pieces, which leads to them.
        "message": result.error
        or " ".join(note.text for note in result.notes if note.kind != NoteKind.DOUBTFUL),
        "scale_text": result.plane and result.plane.description,
        "scale_uniform": bool(result.plane and result.plane.uniform),
        "urls": urls,
        "tiles": {"side": TILE_SIDE, "levels": tile_levels(size) if "tiles" in urls else 0},
    }


def details(result: Result) -> dict[str, Any]:
    """Its pieces by layer, as rows of cracks.csv with their centrelines, and a person's marks."""
    rows = [(piece.layer, result.row(piece)) for piece in result.pieces]
    return {
        "name": result.name,
        **{layer: [row for within, row in rows if within == layer] for layer in LAYERS},
        "outline": result.outline,
        "excluded": result.excluded,
        "gauges": result.gauges,
        "scale_points": result.plane.points if result.plane else (),
    }


def box(piece: dict[str, Any]) -> Box:
    return piece["left_px"], piece["top_px"], piece["right_px"], piece["bottom_px"]


def outlines(mask: np.ndarray) -> dict[Box, Rings]:
    """The edge and holes of each 8-connected part of a uint8 (H, W) mask, by its bounding box.

    Two parts cannot have one box, since they would cross.
    """
    contours, hierarchy = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    parts: dict[int, Rings] = {}
    for index, contour in enumerate(contours):
        parent = hierarchy[0, index, 3]
        steps = np.diff(contour[:, 0], axis=0, prepend=0).ravel().tolist()
        parts.setdefault(index if parent < 0 else parent, []).append(steps)
    found = {}
    for index, rings in parts.items():
        left, top, width, height = cv2.boundingRect(contours[index])
        found[left, top, left + width - 1, top + height - 1] = rings
    return found


def add_rings(content: dict[str, Any], layers: np.ndarray) -> None:
    """Give each piece of ``details`` its "rings", from the uint8 (H, W) flags of the layers."""
    for layer, flag in LAYERS.items():
        found = outlines(layers & flag) if content[layer] else {}
        for piece in content[layer]:
            piece["rings"] = found.get(box(piece))
