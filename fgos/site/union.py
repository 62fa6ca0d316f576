"""The figures of a crack that several photographs show: each stretch once, from its best view."""

import math
from collections import Counter
from typing import Any

import cv2
import numpy as np

from ..measurement.crack import WIDTH_FLAGS, WIDTHS
from ..measurement.stations import degrees
from ..measurement.stretches import Stretches
from .entries import Line
from .matching import Matching, Node

MIN_COMPARED = 4  # stretches, for two views' widths to be compared
FLAG_SHARE = 0.4  # of a crack's length, that earns it a view's flag
MAX_UNSCALED_SHARE = 0.05
LINE_STEP_PX, LINE_TOLERANCE_PX = 2.0, 0.4


class Union:
    def __init__(self, matching: Matching, nodes: list[Node]) -> None:
        self.matching, self.tracks = matching, matching.tracks
        self.nodes = sorted(nodes, key=self._rank)
        self.kept: dict[Node, np.ndarray] = {}  # the places in its track of each piece's stretches
        for node in self.nodes:
            part = self.tracks[node[0]].part(node[1])
            keep = np.ones(part.stop - part.start, bool)
            for other, overlap in matching.along[node].items():
                if other in self.kept:
                    keep[overlap.own - part.start] = False
            self.kept[node] = part.start + np.flatnonzero(keep)

    def _rank(self, node: Node) -> tuple[bool, float, float]:
        """The finest sharp view comes first, judged where it has a rival."""
        track = self.tracks[node[0]]
        shared = [overlap.own for overlap in self.matching.along[node].values() if overlap.own.size]
        places = np.concatenate(shared) if shared else track.part(node[1])
        blur = np.sort(track.framed.blur[places])
        return track.in_mm is None, blur[len(blur) // 2], track.pixel[places].mean()

    def _gathered(self, name: str) -> np.ndarray:
        return np.concatenate([getattr(self.tracks[v], name)[k] for (v, _), k in self.kept.items()])

    def figures(self) -> dict[str, Any]:
        """The fields of a ``SiteCrack`` that are measured."""
        parts = [self.tracks[view].framed.select(kept) for (view, _), kept in self.kept.items()]
        framed, xy = Stretches.joined(parts), self._gathered("xy")
        length = framed.length.sum()
        in_px = framed.widths("px")
        in_mm = self._millimetres(framed)
        for (name, margin), excess in zip(WIDTHS.items(), self._disagreement(), strict=True):
            for unit, figures in (("px", in_px), ("mm", in_mm)):
                if doubt := figures.get(f"{margin}_{unit}"):
                    scale = (figures[f"{name}_{unit}"] or 0) / max(in_px[f"{name}_px"] or 0, 1e-6)
                    figures[f"{margin}_{unit}"] = math.hypot(doubt, excess * scale)

        offsets = xy - np.average(xy, axis=0, weights=framed.length)
        x, y = xy[np.hypot(*offsets.T).argmin()].round(1).tolist()
        axis = np.linalg.eigh((offsets.T * framed.length) @ offsets)[1][:, -1]
        cracks = [self.matching.piece(node).crack for node in self.kept]
        shares = [part.length.sum() / length for part in parts]
        flagged: Counter[str] = Counter()
        for crack, share in zip(cracks, shares, strict=True):
            flagged.update(dict.fromkeys(crack.width_flags.split(), share))
        read = bool(np.isfinite(framed.blur).any())
        flags = [flag for flag in WIDTH_FLAGS if flagged[flag] >= FLAG_SHARE]
        return {
            **{name: value and round(value, 2) for name, value in in_px.items()},
            **{name: value and float(f"{value:.7g}") for name, value in in_mm.items()},
            "length_px": round(float(length), 2),
            "x_px": x,
            "y_px": y,
            "orientation_deg": float(degrees(axis[None])[0]),
            "width_source": "photograph" if read else "mask",
            "width_flags": " ".join(flag for flag in flags if flag != "unreadable" or not read),
            "confidence": max((c.confidence for c in cracks if c.confidence), default=None),
            "centrelines": self._lines("centrelines"),
            "bridges": self._lines("bridges"),
        }

    def _millimetres(self, framed: Stretches) -> dict[str, float | None]:
        covered = self._gathered("covered")
        share = framed.length[covered].sum() / framed.length.sum()
        if share < 1 - MAX_UNSCALED_SHARE:
            return {}
        parts = []
        for (view, _), kept in self.kept.items():
            track = self.tracks[view]
            if track.in_mm:
                parts.append(track.in_mm.select(kept[track.covered[kept]]))
        in_mm = Stretches.joined(parts)
        error = np.average(self._gathered("scale_error")[covered], weights=in_mm.length)
        return {
            **in_mm.widths("mm"),
            "length_mm": float(in_mm.length.sum() / share),
            "scale_error_percent": round(100 * float(error), 1),
        }

    def _disagreement(self) -> np.ndarray:
        """(3,) px, for the three widths: the most that two views differ by, beyond their own ±."""
        most = np.zeros(3)
        for node in self.nodes:
            for other, overlap in self.matching.along[node].items():
                if other not in self.kept or overlap.own.size < MIN_COMPARED:
                    continue
                pair = self.tracks[node[0]].framed, self.tracks[other[0]].framed
                both = pair[0].select(overlap.own), pair[1].select(overlap.other)
                used = np.isfinite(both[0].blur + both[1].blur)
                used &= np.isin(overlap.own, self.kept[node])
                if used.sum() >= MIN_COMPARED:
                    # The widest places are compared by the upper quartile, which no chip moves.
                    ranks = (used.sum() * np.array([0.5, 0.75, 0.75])).astype(int)
                    own, theirs = (np.sort(each.width[used])[ranks] for each in both)
                    allowed = sum(each.uncertainty[used].mean() ** 2 for each in both)
                    most = np.maximum(most, np.sqrt(((own - theirs) ** 2 - allowed).clip(min=0)))
        return most

    def _lines(self, kind: str) -> list[Line]:
        """Each piece's "centrelines" or "bridges" in the frame, where its stretches are kept."""
        lines = []
        for (view, index), kept in self.kept.items():
            track, warp = self.tracks[view], self.matching.views[view].warp
            part = track.part(index)
            if not kept.size:
                continue
            for line in getattr(track.pieces[index].crack, kind):
                points = warp.forward(np.array(line, float))
                if kept.size == part.stop - part.start:
                    lines.append(points.round(1).tolist())
                    continue
                pixel = track.pixel[part].mean()
                points = _evenly(points, LINE_STEP_PX * pixel)
                shown = np.isin(track.tree.query(points)[1], kept)
                edges = np.flatnonzero(np.diff(shown, prepend=False, append=False))
                for start, stop in edges.reshape(-1, 2):
                    run = points[max(start - 1, 0) : stop + 1].astype(np.float32)
                    simple = cv2.approxPolyDP(run, LINE_TOLERANCE_PX * pixel, False)[:, 0]
                    if len(simple) > 1:
                        lines.append(simple.astype(float).round(1).tolist())
        return lines


def _evenly(line: np.ndarray, step: float) -> np.ndarray:
    reached = np.append(0, np.hypot(*np.diff(line, axis=0).T).cumsum())
    at = np.linspace(0, reached[-1], int(reached[-1] / step) + 2)
    return np.column_stack([np.interp(at, reached, values) for values in line.T])
