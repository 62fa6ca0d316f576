"""Finding which of a job's photographs overlap. Each is described once, and a pair tried once."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from msgspec import Struct

from ..alignment.features import SMALL_SIDE_PX, Features, describe
from ..alignment.links import Link, link
from ..alignment.retrieval import sketch
from ..errors import FGOSError
from ..job.job import StoredJob
from ..job.photographs import memory_errors
from ..job.results import Result
from .caching import Array, memory_of, version
from .groups import Groups, Join, Pair, StoredLink, read_decisions
from .indexing import SKETCH, Indexed, index_cached, likeliest
from .photographs import any_picture, by_name, counts

CANDIDATES = 20
ENOUGH_LINKS = 4  # of one photograph; beyond them, only a link to another surface is tried
MAX_FAILURES = 4
FEW_PHOTOGRAPHS = 6  # among which every pair is tried
WORKERS = min(3, os.cpu_count() or 1)

# Wraps the photographs of a named step, to show its progress.
Track = Callable[[Sequence[Result], str], Iterable[Result]]


def _quietly(results: Sequence[Result], step: str) -> Iterable[Result]:
    return results


class Trials(Struct):
    """Of one photograph, with others by their ids."""

    candidates: list[str]
    errors: dict[str, float | None] = {}  # of each link that was tried from it; None if it failed


@dataclass(frozen=True)
class Component:
    """Photographs that links connect."""

    results: list[Result]
    errors: dict[Pair, float]  # of its links
    joins: list[Join]  # those of them that a person made

    @property
    def key(self) -> str:
        return self.results[0].id


def postpone_comparing(job: StoredJob, index_meanwhile: bool) -> None:
    """Let no reading of this job stop to compare photographs, until ``Overlaps.find`` has run.

    With ``index_meanwhile``, another thread indexes those that it has, for new ones to look in.
    """
    memory = memory_of(job)
    memory.comparing = False
    if index_meanwhile:
        pool = ThreadPoolExecutor(1)
        memory.index = pool.submit(index_cached, job.cache)
        pool.shutdown(wait=False)


def linked_with(job: StoredJob, key: str) -> set[str] | None:
    """A photograph and all that links lead to from it; None if it has not been compared.

    It reads none of the job's results.
    """
    trials = job.cache.all("trials", tuple[str, Trials])
    if key not in trials:
        return None
    pairs = [decision.pair for decision in read_decisions(job) if isinstance(decision, Join)]
    for first, (_, own) in trials.items():
        pairs += [(first, second) for second, error in own.errors.items() if error is not None]
    groups = Groups({key}.union(*pairs), [])
    for pair in pairs:
        groups.add(pair)
    return {key}.union(*(pair for pair in pairs if groups.together((key, pair[0]))))


class Overlaps:
    def __init__(self, job: StoredJob, results: list[Result] | None = None) -> None:
        self.job, self.results = job, by_name(job) if results is None else results
        self.memory = memory_of(job)
        self._shown = {r.id: r for r in self.results if r.photograph and not r.error}
        code = version("alignment")
        self._stamps = {key: f"{code} {r.photograph_sha256}" for key, r in self._shown.items()}
        with self.memory.lock:
            self._features = self.memory.shelf(job, "features", list[Array], hold=False)
            self._sketches = self.memory.shelf(job, SKETCH, bytes, hold=False)
            self._links = self.memory.shelf(job, "links", dict[str, StoredLink], hold=False)
            self._trials = self.memory.shelf(job, "trials", Trials)
        self._decisions = read_decisions(job)
        self.features = lru_cache(48)(self._features_of)

    def find(self, track: Track = _quietly) -> None:
        """Compare what has not been compared. If that is cut short, the next call goes on."""
        with self.memory.lock:
            if len(self._shown) > 1:
                trials = self._trials.get(self._stamps)
                if new := [result for key, result in self._shown.items() if key not in trials]:
                    trials |= self._retrieve(new, track)
                self._try_pairs(trials, track if new else _quietly)
            self.memory.comparing, self.memory.index = True, None

    def uncompared(self) -> list[Result]:
        """Photographs that may overlap others, for all that is known."""
        trials = self._trials.get(self._stamps) if len(self._shown) > 1 else self._shown
        return [result for key, result in self._shown.items() if key not in trials]

    def components(self) -> list[Component]:
        """Of the photographs that count, in the order of their names."""
        groups, errors = self._grouped(self._trials.get(self._stamps) if self._shown else {})
        found: dict[str, Component] = {}
        for result in filter(counts, self.results):
            found.setdefault(groups.root(result.id), Component([], {}, [])).results.append(result)
        for pair, error in errors.items():
            found[groups.root(pair[0])].errors[pair] = error
        for join in groups.joins:
            found[groups.root(join.pair[0])].joins.append(join)
        return list(found.values())

    def links(self, component: Component) -> dict[Pair, Link]:
        links = {join.pair: join.link.link() for join in reversed(component.joins)}
        pairs = [pair for pair in component.errors if pair not in links]
        stored = self._links.get({first: self._stamps[first] for first, _ in pairs})
        for first, second in pairs:
            if kept := stored.get(first, {}).get(second):
                links[first, second] = kept.link()
            elif found := link(self.features(first), self.features(second)):
                links[first, second] = found
        return links

    def _features_of(self, key: str) -> Features:
        result, stamp = self._shown[key], self._stamps[key]
        if arrays := self._features.get({key: stamp}).get(key):
            return Features(result.size, *(array.values() for array in arrays))
        with memory_errors(result.image):
            picture = any_picture(self.job, result, SMALL_SIDE_PX)
            features = describe(picture, hidden=result.marker, shape=result.size)
        arrays = [Array.of(value) for name, value in vars(features).items() if name != "shape"]
        self._features.put({key: (stamp, arrays)})
        return features

    def _sketch(self, result: Result) -> bytes | None:
        try:
            drawn = sketch(self.features(result.id)).tobytes()
        except FGOSError:  # it is away, and stays among the uncompared
            return None
        # Its bits are random, and every run that adds a photograph reads them all.
        self._sketches.put({result.id: (self._stamps[result.id], drawn)}, compress=False)
        return drawn

    def _retrieve(self, new: list[Result], track: Track) -> dict[str, Trials]:
        """Give each new photograph its candidates, among all."""
        first = {result.id: self._stamps[result.id] for result in new}
        sketches = self._sketches.get(first)
        self._add_sketches(sketches, [r for r in new if r.id not in sketches], track)
        asking = [key for key in first if key in sketches]
        if not asking:
            return {}
        indexes = self._indexed_meanwhile()
        indexed = {key for index in indexes for key in index.stamps}
        others = {k: s for k, s in self._stamps.items() if k not in first and k not in indexed}
        sketches |= self._sketches.get(others)
        self._add_sketches(sketches, [self._shown[k] for k in others if k not in sketches], track)
        rest = {k: sketches.pop(k) for k in self._shown if k in sketches and k not in indexed}
        if rest:
            indexes.append(Indexed(rest, self._stamps))
        trials = {
            key: Trials(likeliest(indexes, key, self.features(key))[:CANDIDATES]) for key in asking
        }
        self._trials.put({key: (self._stamps[key], each) for key, each in trials.items()})
        return trials

    def _indexed_meanwhile(self) -> list[Indexed]:
        """What ``postpone_comparing`` began, unless any of it is out of date by now."""
        index = self.memory.index.result() if self.memory.index else None
        return [index] if index and index.stamps.items() <= self._stamps.items() else []

    def _add_sketches(
        self, sketches: dict[str, bytes], results: list[Result], track: Track
    ) -> None:
        if not results:
            return
        pool = ThreadPoolExecutor(WORKERS)
        try:
            shown = track(results, "Looking for overlaps")
            for result, drawn in zip(shown, pool.map(self._sketch, results), strict=True):
                if drawn is not None:
                    sketches[result.id] = drawn
        finally:
            pool.shutdown(cancel_futures=True)

    def _grouped(self, trials: dict[str, Trials]) -> tuple[Groups, dict[Pair, float]]:
        """With the errors of the links that count."""
        groups = Groups({r.id for r in self.results if counts(r)}, self._decisions)
        errors = {join.pair: join.link.error for join in reversed(groups.joins)}
        found = [
            (error, (first, second))
            for first, own in trials.items()
            for second, error in own.errors.items()
            if error is not None and second in trials
        ]
        for error, pair in sorted(found):
            if pair not in errors and pair[::-1] not in errors and groups.add(pair):
                errors[pair] = error
        return groups, errors

    def _try_pairs(self, trials: dict[str, Trials], track: Track) -> None:
        groups, errors = self._grouped(trials)
        degree = Counter(key for pair in errors for key in pair)
        results = [result for key, result in self._shown.items() if key in trials]
        # Photographs that were taken one after another are worth a try, whatever the index says.
        reach = FEW_PHOTOGRAPHS if len(results) <= FEW_PHOTOGRAPHS else 1
        for place, result in enumerate(track(results, "Joining overlaps")):
            key, own = result.id, trials[result.id]
            following = [other.id for other in results[place + 1 : place + 1 + reach]]
            before, links = len(own.errors), {}
            for other in own.candidates + following:
                if other not in trials or other in own.errors or key in trials[other].errors:
                    continue
                pair = key, other
                if not groups.allows(pair):
                    continue
                if groups.together(pair) and degree[key] >= ENOUGH_LINKS:
                    continue
                if list(own.errors.values()).count(None) >= MAX_FAILURES and other not in following:
                    continue
                with suppress(FGOSError):  # a photograph is away, and its features were lost
                    found = link(self.features(key), self.features(other))
                    own.errors[other] = found.error if found else None
                    if found:
                        links[other] = StoredLink.of(found)
                        groups.add(pair)
                        degree.update(pair)
            stamp = self._stamps[key]
            if links:
                earlier = self._links.get({key: stamp}).get(key, {})
                self._links.put({key: (stamp, earlier | links)})
            if len(own.errors) > before:
                self._trials.put({key: (stamp, own)})
