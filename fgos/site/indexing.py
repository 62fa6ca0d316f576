"""Looking up which photographs may overlap a new one."""

from collections.abc import Sequence

import numpy as np

from ..alignment.features import Features
from ..alignment.retrieval import KEYPOINT, Index, directions
from ..job.cache import Cache

SKETCH = "sketch"  # their kind in the cache


class Indexed:
    """Some photographs' sketches by their ids, which it takes out of ``sketches``."""

    def __init__(self, sketches: dict[str, bytes], stamps: dict[str, str]) -> None:
        self._keys = list(sketches)
        self.stamps = {key: stamps[key] for key in self._keys}
        self._index = Index([np.frombuffer(sketches.pop(key), KEYPOINT) for key in self._keys])

    def agreeing(self, key: str, features: Features) -> dict[str, int]:
        """The candidates for one photograph, each with how many keypoints speak for it."""
        but = self._keys.index(key) if key in self.stamps else -1
        found = self._index.candidates(features, but)
        return {self._keys[each.photograph]: each.agreeing for each in found}


def index_cached(cache: Cache) -> Indexed | None:
    """Of every sketch that earlier runs made, with all else that a search needs made ready."""
    directions()
    stored = cache.all(SKETCH, tuple[str, bytes])
    stamps = {key: stamp for key, (stamp, _) in stored.items()}
    return Indexed({key: stored.pop(key)[1] for key in stamps}, stamps) if stamps else None


def likeliest(indexes: Sequence[Indexed], key: str, features: Features) -> list[str]:
    """The ids of the photographs that may overlap this one, in that order."""
    agreeing: dict[str, int] = {}
    for index in indexes:
        agreeing |= index.agreeing(key, features)
    return sorted(agreeing, key=lambda other: -agreeing[other])
