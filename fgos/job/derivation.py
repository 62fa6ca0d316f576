"""From what was found and the edits, to the measured pieces of a photograph's record."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from ..errors import FGOSError
from ..io.sources import Photograph, Source
from ..measurement.brightness import Brightness
from ..measurement.measurement import measure_region
from ..measurement.regions import Region
from .edits import Edit, geometry_key, review_of, shaping
from .marks import Marks, as_bridges
from .photographs import Photographs
from .pieces import find_pieces
from .records import Entry, Layer, Piece, Record
from .replay import replay


@dataclass(frozen=True)
class Derivation:
    photographs: Photographs
    entry: Entry
    record: Record
    source: Source | None = None  # these two save opening their files again
    probability: np.ndarray | None = None

    def after(self, edits: Sequence[Edit], anew: bool) -> Record | None:
        """Replay the edits and measure what they change, or all if ``anew``. None if nothing is."""
        entry, record = self.entry, self.record
        assert entry.size
        sheets = record.sheets if review_of(edits).signed_off else entry.scales.sheets
        geometry = geometry_key(record.run.basis, sheets, edits)
        if geometry != record.geometry:
            layers = self.photographs.unpack(entry, record.found)
            marks = replay(layers, as_bridges(record.bridges), record.run, sheets, shaping(edits))
            del layers
        elif record.layers is not None and record.provisional and self.photographs.find(entry):
            marks = Marks.of(record)
        else:
            return None
        contents = find_pieces(
            marks, entry.size, record.contents, edits, self._measure, same_pixels=not anew
        )
        return structs.replace(
            record, sheets=sheets, geometry=geometry, layers=marks.region.pack(), contents=contents
        )

    def _measure(self, region: Region, bridges: np.ndarray, layer: Layer) -> list[Piece]:
        """Pieces that do not count, of which a brick wall has hundreds, get the mask's width."""
        entry, source, probability = self.entry, self.source, self.probability
        assert entry.size
        with ExitStack() as stack:
            if layer != Layer.CRACKS:
                source = None
            elif source is None and entry.photograph:
                with suppress(FGOSError):  # each row says that its width is the mask's
                    source = stack.enter_context(self.photographs.open(entry))
            if probability is None:
                probability = self.photographs.probability(entry, self.record.run)
            photo = source.pixels if isinstance(source, Photograph) else source
            brightness = None if photo is None else Brightness(photo)
            cracks = measure_region(region, entry.size, bridges, probability, brightness)
        final = source is not None or entry.photograph is None
        beliefs = self._beliefs(Marks(region, bridges))
        return [
            Piece(crack, layer, final=final, belief=belief)
            for crack, belief in zip(cracks, beliefs, strict=True)
        ]

    def _beliefs(self, marks: Marks) -> list[float]:
        """The second opinion's mean over each group, from 0 to 1. It never saw what was traced."""
        belief = Region.unpack(self.record.belief or b"")
        if not belief.area:
            return [1.0] * marks.areas.size
        row, left, right = marks.region.runs.T
        middles = np.column_stack([(left + right - 1) // 2, row])
        values = np.where(belief.holds(middles), belief.values[belief.run_at(middles)] / 255, 1)
        return (
            (np.bincount(marks.labels, values * marks.region.sizes) / marks.areas).round(3).tolist()
        )
