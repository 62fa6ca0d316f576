"""Reading a folder of predictions, which may be probability maps, masks or maps of classes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..io.decoding import count_pages, page_note
from ..io.listing import some
from ..io.marks import MARGIN, VALUE_OPTION, CrackValue, distinct, listed
from ..io.mask_values import check_mask_values
from ..io.masks import read_levels, read_mask, read_probability

_MOST_CLASSES = 16
_MASK_VALUES = {0, 1, 255, 65535}


class Predictions:
    """What their values mean is decided over all of them: alone, a faint map looks like a mask."""

    def __init__(self, paths: Sequence[Path], crack_value: CrackValue = None) -> None:
        levels: set[float] = set()
        self._like_masks: list[Path] = []  # but for the others, they would be read as masks
        self._highest = 0.0
        self._pages: list[str] = []
        coloured: list[str] = []
        deep, two_levels = False, True
        for path in paths:
            stored, white, in_colour = read_levels(path)
            values = distinct(stored).tolist()
            levels.update(values[:_MOST_CLASSES], values[-1:])
            self._pages += [f"{path}: {note}" for note in page_note(count_pages(path))]
            coloured += [path.name] if in_colour else []
            deep |= white == 65535
            two_levels &= len(set(values) - {0}) <= 1
            if values in ([0, 1], [0, 255]) and values[-1] != white:
                self._like_masks.append(path)
        few = len(levels) < _MOST_CLASSES
        self._narrow = deep and max(levels) == 255  # eight bits, in files of sixteen

        self._crack_value: CrackValue = None
        binary = two_levels and levels <= _MASK_VALUES and not coloured
        self._are_masks = binary or (few and (bool(coloured) or crack_value is not None))
        self._notes = []
        if self._are_masks and not binary:
            self._crack_value = crack_value
            notes = check_mask_values(paths, crack_value=crack_value)
            self._notes = [f"Predictions: {note}" for note in notes]
        elif coloured:
            self._notes = [
                f"In colour, and read by their brightest channel: {some(coloured)}. If these are "
                "heat maps or overlays, the scores mean nothing: save the probabilities in grey."
            ]
        elif few and not binary and all(v % 1 == 0 and v < MARGIN for v in levels):
            self._notes = [
                f"The predictions hold only {listed(sorted(levels))}, and were read as faint "
                f"probabilities. If these are classes, name the crack with {VALUE_OPTION}."
            ]
        elif not binary and self._like_masks:
            self._notes = [
                f"Read as faint probabilities, like the other predictions: "
                f"{some([path.name for path in self._like_masks])}. If these are masks, save "
                "them with the crack at full white."
            ]

    def read(self, path: Path) -> np.ndarray:
        """Float32 (H, W), from 0 to 1."""
        if self._are_masks:
            probability = (read_mask(path, crack_value=self._crack_value) == 1).astype(np.float32)
        else:
            probability = read_probability(path)
            if self._narrow:
                stored, white, _ = read_levels(path)
                probability = stored.astype(np.float32) / 255 if white == 65535 else probability
        self._highest = max(self._highest, float(probability.max()))
        return probability

    def warnings(self, threshold: float) -> list[str]:
        """Once all have been read."""
        if self._notes or not 0 < self._highest <= threshold:
            return self._pages + self._notes
        return [
            *self._pages,
            f"No prediction is above the threshold: the highest is {self._highest:.3g}. If they "
            f"are masks, name the crack with {VALUE_OPTION}, or pass --threshold 0.",
        ]
