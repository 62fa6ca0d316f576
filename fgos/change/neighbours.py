"""Means, medians and runs along a crack."""

import numpy as np
from scipy.spatial import KDTree

from ..measurement.regions import components
from .segments import Segments


class Neighbours:
    """Each segment's nearest in the same crack, itself first."""

    def __init__(self, segments: Segments, identity: np.ndarray, count: int) -> None:
        places = np.column_stack([segments.centre, identity * 1e6])
        distance, index = KDTree(places).query(places, count, distance_upper_bound=5e5)
        self.exists = np.isfinite(distance)
        self.index = np.where(self.exists, index, index[:, :1])
        # Near enough to be next, or next but one.
        self.close = distance < 1.15 * (segments.length[:, None] + segments.length[self.index])

    def mean(self, values: np.ndarray, count: int = 3) -> np.ndarray:
        """Of (..., N) values, over each segment and its nearest."""
        exists = self.exists[:, :count]
        return (values[..., self.index[:, :count]] * exists).sum(axis=-1) / exists.sum(axis=1)

    def median(self, values: np.ndarray, count: int) -> np.ndarray:
        exists = self.exists[:, :count]
        ordered = np.sort(np.where(exists, values[self.index[:, :count]], np.inf), axis=1)
        rows, size = np.arange(len(values)), exists.sum(axis=1)
        return (ordered[rows, (size - 1) // 2] + ordered[rows, size // 2]) / 2

    def over_run(self, flagged: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For each segment, the sum of the values over its unbroken run of flagged segments."""
        first, rank = np.nonzero(self.close & flagged[:, None] & flagged[self.index])
        run = components(np.column_stack([first, self.index[first, rank]]), len(flagged))
        return np.bincount(run, values * flagged)[run]
