"""The real cracks of a surface, from those of its photographs."""

import threading
from dataclasses import fields
from itertools import count
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from ..job.records import Layer, Piece
from .entries import Dispute, GaugeReading, Sighting, SiteCrack, all_said, most_pressing
from .matching import Matching, Node
from .surfaces import Surface, View
from .union import Union

_MEASURED = [
    field.name
    for field in fields(SiteCrack)
    if field.name.endswith(("_px", "_mm", "_percent", "_deg"))
    or field.name in ("centrelines", "bridges", "width_source", "width_flags", "confidence")
]


def cracks_of(surface: Surface) -> tuple[list[SiteCrack], list[Dispute]]:
    def entry(number: int, seen: list[tuple[View, Piece]], figures: dict[str, Any]) -> SiteCrack:
        numbered = [(view, piece.crack.crack) for view, piece in seen]
        advice = [view.result.crack_advice.get(str(own), {}) for view, own in numbered]
        return SiteCrack(
            surface=surface.number,
            number=number,
            element=seen[0][0].element,
            sightings=tuple(_sighting(*each) for each in seen),
            gauges=tuple(gauge for each in numbered for gauge in _gauges(*each)),
            note=all_said(view.result.crack_notes.get(str(own), "") for view, own in numbered),
            priority=most_pressing(said.get("priority", "") for said in advice),
            recommendation=all_said(said.get("recommendation", "") for said in advice),
            **{name: figures.get(name) for name in _MEASURED},  # type: ignore[arg-type]
        )

    if len(surface.views) == 1:
        (view,) = surface.views
        pieces = view.result.pieces if view.result.totals["cracks"] else []
        return [
            entry(piece.crack.crack, [(view, piece)], view.result.row(piece))
            for piece in sorted(pieces, key=lambda piece: piece.crack.crack)
            if piece.layer == Layer.CRACKS
        ], []

    matching = Matching(surface)
    cracks, disputes = [], []
    for number, nodes in sorted(_numbered(matching).items()):
        seen = _seen(matching, sorted(nodes, key=lambda node: -_length(matching, node)))
        cracks.append(entry(number, seen, _figures(matching, nodes)))
        against = {o for n in nodes for o in matching.along[n] if not matching.counts(o)}
        if against:
            counted = [n for n in nodes if against & matching.along[n].keys()]
            sides = (_seen(matching, sorted(side)) for side in (against, counted))
            disputes.append(
                Dispute(number, *(tuple(_sighting(*s) for s in side) for side in sides))
            )
    return cracks, disputes


def _numbered(matching: Matching) -> dict[int, list[Node]]:
    """Rejected cracks keep their numbers, and what a person adds comes last, so few change."""
    found = sorted(matching.groups(mixed=True), key=lambda nodes: _by_hand(matching, nodes))
    number_of = {node: number for number, nodes in enumerate(found, start=1) for node in nodes}
    numbered, unused = {}, count(len(found) + 1)
    for nodes in matching.groups():
        if matching.counts(nodes[0]):
            # A crack whose middle is rejected falls into several.
            number = number_of[nodes[0]]
            numbered[next(unused) if number in numbered else number] = nodes
    return numbered


def _members(matching: Matching, nodes: list[Node]) -> tuple[tuple[str, int], ...]:
    return tuple((matching.tracks[view].stamp, piece) for view, piece in nodes)


@cached(LRUCache(10_000), key=_members, lock=threading.Lock())
def _figures(matching: Matching, nodes: list[Node]) -> dict[str, Any]:
    return Union(matching, nodes).figures()


def _by_hand(matching: Matching, nodes: list[Node]) -> bool:
    """Whether no view had it before a person traced it, or restored it from the doubtful."""
    deeds = (matching.piece(node).edited for node in nodes)
    return all("traced" in deed or "restored" in deed for deed in deeds)


def _length(matching: Matching, node: Node) -> float:
    track = matching.tracks[node[0]]
    return track.framed.length[track.part(node[1])].sum()


def _seen(matching: Matching, nodes: list[Node]) -> list[tuple[View, Piece]]:
    return [(matching.views[node[0]], matching.piece(node)) for node in nodes]


def _sighting(view: View, piece: Piece) -> Sighting:
    return Sighting(view.result.name, view.result.image, piece.crack.crack)


def _gauges(view: View, number: int) -> list[GaugeReading]:
    readings = []
    for gauge in view.result.gauges:
        if gauge["crack"] == number:
            point = gauge["x_px"], gauge["y_px"]
            x, y = view.warp.forward(np.array(point, float)).tolist()
            readings.append(GaugeReading(gauge["width_mm"], view.result.name, point, (x, y)))
    return readings
