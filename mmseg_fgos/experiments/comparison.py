"""Sorting runs into comparisons, each of which holds one protocol, and rows, each of one model."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .bootstrap import bootstrap_scores
from .records import Record, slug

# The keys of a run's scores, in the order of the tables.
SCORINGS = ("test_256", "test_native", "val")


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
        scores = [run["scores"][self.scoring]["metrics"] for run in self.runs]
        return {name: np.array([each[name] for each in scores]) for name in scores[0]}

    @property
    def groups(self) -> list[str]:
        return self.first["images"][self.first["scores"][self.scoring]["split"]]["group"]

    @cached_property
    def resampled(self) -> dict[str, np.ndarray]:
        """Each score's bootstrap draws; none where all images are of one photograph."""
        if len(set(self.groups)) < 2:
            return {}
        return bootstrap_scores([run["per_image"][self.scoring] for run in self.runs], self.groups)

    def difference(self, other: "Row", metric: str) -> tuple[float, np.ndarray | None]:
        """By how much this row leads ``other``, and the paired draws of that lead."""
        lead = float(self.metrics[metric].mean() - other.metrics[metric].mean())
        if metric not in self.resampled:
            return lead, None
        return lead, self.resampled[metric] - other.resampled[metric]


def validation_score(run: Record) -> float:
    """The score by which the run chose its checkpoint, signed so that more is better."""
    name = run["selected_by"]
    return run["scores"]["val"]["metrics"][name] * (-1 if name == "Betti0Error" else 1)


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
        recipes = sorted({row.first["dataset"] for row in self.rows} - {None})
        recipe = f", recipe {' = '.join(recipes)}" if recipes else ""
        count = self.first["epochs"]
        epochs = f", {count} epoch{'s' * (count > 1)}" if count else ""
        return f"{self.first['data']}{recipe}{epochs} (protocol {self.first['keys']['protocol']})"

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


def comparisons(runs: Sequence[Record]) -> list[Comparison]:
    grouped: dict[tuple, dict[tuple, dict[int, Record]]] = defaultdict(lambda: defaultdict(dict))
    for run in runs:
        for scoring, setting in run["scores"].items():
            protocol = (run["data"], -(run["epochs"] or 0), run["keys"]["protocol"])
            images = run["splits"][setting["split"]]["key"]
            row = (run["name"], run["lr"], run["keys"]["variant"])
            # By seed, so that a copied file does not count twice.
            grouped[*protocol, SCORINGS.index(scoring), images][row][run["seed"]] = run
    found = []
    for (*_, index, _), rows in sorted(grouped.items()):
        seeds = [[run for _, run in sorted(row.items())] for _, row in sorted(rows.items())]
        labels = _labels([each[0] for each in seeds])
        scoring = SCORINGS[index]
        named = zip(labels, seeds, strict=True)
        found.append(Comparison(scoring, [Row(label, scoring, each) for label, each in named]))
    return found


def shared_options(runs: Sequence[Record]) -> dict:
    options = runs[0]["options"].items()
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
        labels.append(f"{run['name']} {describe_options(own)}".strip() + " (AMP)" * run["amp"])
    for suffix in (lambda run: f"@{run['lr']:g}", lambda run: f"#{run['keys']['variant']}"):
        uses = Counter(labels)
        labels = [
            label + suffix(run) if uses[label] > 1 else label
            for label, run in zip(labels, runs, strict=True)
        ]
    return labels
