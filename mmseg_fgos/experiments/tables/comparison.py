"""Sorting runs into comparisons, each of which holds one protocol, and rows, each of one model."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..records import VALIDATED, Record, is_outside, slug, validation_score
from .bootstrap import bootstrap_scores

# The keys of a run's scores, in the order of the tables.
SCORINGS = ("test_256", "test_native", "val")


def over_seeds(scorings: Sequence[Record]) -> dict[str, np.ndarray]:
    """Each score that all of these have, (seeds,). ``threshold_validated`` is among them."""
    flat = []
    for each in scorings:
        chosen = each.get("validated")
        second = {"threshold": chosen["threshold"], **chosen["metrics"]} if chosen else {}
        flat.append(each["metrics"] | {name + VALIDATED: x for name, x in second.items()})
    names = [name for name in flat[0] if all(name in each for each in flat)]
    return {name: np.array([each[name] for each in flat]) for name in names}


@dataclass
class Row:
    """The runs that differ in nothing but their seed."""

    label: str
    scoring: str
    runs: list[Record]

    @property
    def first(self) -> Record:
        return self.runs[0]

    @property
    def metrics(self) -> dict[str, np.ndarray]:
        """Each score, (seeds,)."""
        return over_seeds([run["scores"][self.scoring] for run in self.runs])

    @property
    def groups(self) -> list[str]:
        return self.first["images"][self.first["scores"][self.scoring]["split"]]["group"]

    @cached_property
    def resampled(self) -> dict[str, np.ndarray]:
        """Each score's bootstrap draws; none where all images are of one photograph."""
        if len(set(self.groups)) < 2:
            return {}
        draws: dict[str, np.ndarray] = {}
        for suffix in ("", VALIDATED):
            seeds = [run["per_image"].get(self.scoring + suffix) for run in self.runs]
            scores = bootstrap_scores(seeds, self.groups) if all(seeds) else {}
            draws |= {name + suffix: values for name, values in scores.items()}
        return draws

    def difference(self, other: "Row", metric: str) -> tuple[float, np.ndarray | None]:
        """By how much this row leads ``other``, and the paired draws of that lead."""
        lead = float(self.metrics[metric].mean() - other.metrics[metric].mean())
        if metric not in self.resampled or metric not in other.resampled:
            return lead, None
        return lead, self.resampled[metric] - other.resampled[metric]


def best_on_validation(rows: Sequence[Row]) -> Row:
    return max(rows, key=lambda row: float(np.mean([validation_score(run) for run in row.runs])))


@dataclass
class Comparison:
    """Rows that share data, recipe, schedule, scored images and resolution."""

    scoring: str
    rows: list[Row]

    @property
    def first(self) -> Record:
        return self.rows[0].first

    @property
    def setting(self) -> Record:
        """Holds the split, the resolution and the threshold."""
        return self.first["scores"][self.scoring]

    @property
    def split(self) -> Record:
        return self.first["splits"][self.setting["split"]]

    @property
    def heading(self) -> str:
        """Names the training protocol, which several comparisons may share."""
        trained = [row for row in self.rows if not is_outside(row.first)]
        recipes = sorted({row.first["dataset"] for row in trained} - {None})
        recipe = f", recipe {' = '.join(recipes)}" if recipes else ""
        run = self.first
        count, unit = (run["steps"], "step") if run.get("steps") else (run["epochs"], "epoch")
        length = f", {count:,} {unit}{'' if count == 1 else 's'}" if count else ""
        deal = "" if deal_of(run) is None else f", dealt with seed {deal_of(run)}"
        return f"{run['data']}{deal}{recipe}{length} (protocol {run['keys']['protocol']})"

    @property
    def title(self) -> str:
        split = "validation" if self.scoring == "val" else "test"
        resolution = str(self.setting["resolution"])
        size = {"256": "256×256", "native": "native size"}.get(resolution, resolution)
        return f"{self.first['data']}, {split} split at {size}"

    @property
    def file_stem(self) -> str:
        protocol = self.first["keys"]["protocol"]
        return f"{slug(self.first['data'])}-{protocol}-{self.scoring}-{self.split['key']}"

    @property
    def has_untested_runs(self) -> bool:
        return any("test" not in run["splits"] for row in self.rows for run in row.runs)

    def find(self, names: Sequence[str]) -> Row | None:
        """The row of the first name that has one; of several, the best on validation."""
        for name in names:
            rows = [row for row in self.rows if row.label == name]
            if rows := rows or [row for row in self.rows if row.first["name"] == name]:
                return best_on_validation(rows)
        return None


def deal_of(run: Record) -> int | None:
    """The seed by which its images were dealt into splits, if they were."""
    return run.get("dataset_options", {}).get("deal")


class _Place(NamedTuple):
    """What the rows of one table share, in the order that sorts the tables."""

    data: str
    longest_first: tuple[int, int]
    protocol: str
    scoring: int
    scored: tuple  # the images, how their labels were read, and the threshold


def _place(run: Record, scoring: str) -> _Place:
    setting = run["scores"][scoring]
    reading = str(sorted(run.get("dataset_options", {}).items()))
    scored = (run["splits"][setting["split"]]["key"], reading, setting["threshold"])
    length = (-(run.get("steps") or 0), -(run["epochs"] or 0))
    return _Place(run["data"], length, run["keys"]["protocol"], SCORINGS.index(scoring), scored)


def _hosts(own: _Place, trained: Sequence[_Place]) -> list[_Place]:
    """An outside row joins its own protocol's table, or else all that score the same images."""
    alike = [each for each in trained if (each.scoring, each.scored) == (own.scoring, own.scored)]
    same = [each for each in alike if each.protocol == own.protocol]
    return same or alike or [own._replace(protocol="")]


def comparisons(runs: Sequence[Record]) -> list[Comparison]:
    places = [(run, _place(run, scoring)) for run in runs for scoring in run["scores"]]
    trained = [place for run, place in places if not is_outside(run)]
    grouped: dict[_Place, dict[tuple, dict[int, Record]]] = defaultdict(lambda: defaultdict(dict))
    for run, own in places:
        row = (run.get("source", ""), run["name"], run["lr"] or 0, run["keys"]["variant"])
        for place in _hosts(own, trained) if is_outside(run) else [own]:
            grouped[place][row][run["seed"]] = run  # so that a copied file does not count twice
    found = []
    for place, rows in sorted(grouped.items()):
        seeds = [[run for _, run in sorted(row.items())] for _, row in sorted(rows.items())]
        labels = _labels([each[0] for each in seeds])
        scoring = SCORINGS[place.scoring]
        named = zip(labels, seeds, strict=True)
        found.append(Comparison(scoring, [Row(label, scoring, each) for label, each in named]))
    return found


def shared_options(runs: Sequence[Record]) -> dict:
    runs = [run for run in runs if not is_outside(run)]
    options = runs[0]["options"].items() if runs else ()
    return {key: value for key, value in options if all(_has(run, key, value) for run in runs)}


def _has(run: Record, key: str, value: object) -> bool:
    return key in run["options"] and run["options"][key] == value


def describe_options(options: dict) -> str:
    return " ".join(f"{key}={value}" for key, value in options.items())


def _labels(runs: Sequence[Record]) -> list[str]:
    """Each run's name and own options, with as much more as it takes to tell them apart."""
    shared = shared_options(runs)
    labels = []
    for run in runs:
        own = {key: value for key, value in run["options"].items() if key not in shared}
        label = f"{run['name']} {describe_options(own)}".strip()
        if is_outside(run):
            label += f" ({run['source']})"
        elif run["amp"]:
            label += " (AMP)"
        labels.append(label)
    suffixes = (
        lambda run: f"@{run['lr']:g}" if run["lr"] else "",
        lambda run: f"#{run['keys']['variant']}",
    )
    for suffix in suffixes:
        uses = Counter(labels)
        labels = [
            label + suffix(run) if uses[label] > 1 else label
            for label, run in zip(labels, runs, strict=True)
        ]
    return labels
