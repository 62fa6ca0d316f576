"""Tables that look beyond one test split: other datasets, and splits dealt at random."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..records import VALIDATED, Record, is_outside
from .comparison import Comparison, deal_of, over_seeds
from .formats import Table
from .scores import COMPARED, VALIDATED_LEGEND, mean_and_spread


def _cells(scorings: Sequence[Record], prefix: str = "") -> dict[str, str]:
    metrics = over_seeds(scorings)
    return {
        f"{prefix}{name}{mark}": mean_and_spread(metrics[name + suffix])
        for suffix, mark in (("", ""), (VALIDATED, "‡"))
        for name in COMPARED
        if name + suffix in metrics
    }


def others_table(comparison: Comparison) -> Table | None:
    """The rows' scores on the test splits of datasets that they did not learn from."""
    rows = []
    for row in comparison.rows:
        seeds = [run.get("others", {}) for run in row.runs]
        cells: dict[str, str] = {}
        for data in sorted(seeds[0]):
            if all(data in each for each in seeds):
                cells |= _cells([each[data] for each in seeds], f"{data} ")
        if cells:
            rows.append({"Model": row.label} | cells)
    title = f"Trained on {comparison.first['data']}, tested on other data"
    caption = f"{comparison.heading}. Test splits at 256×256. {VALIDATED_LEGEND}"
    return Table(title, caption, rows) if rows else None


def dealt_tables(comparisons: Sequence[Comparison]) -> list[Table]:
    """For each dataset that was dealt, a row for each model with its mean over the deals."""
    found: dict[str, dict[tuple, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for comparison in [each for each in comparisons if each.scoring == "test_256"]:
        for row in comparison.rows:
            run = row.first
            if deal_of(run) is not None and not is_outside(run):
                alike = (row.label, run["keys"]["variant"], run["dataset"])
                found[run["data"]][*alike, run["steps"], run["epochs"]] += row.runs
    caption = (
        "All images are dealt 7:1:2 at random, whatever photograph they are crops of. Shared: the "
        "share of test crops whose photograph is also in training. Test scores at 256×256, mean ± "
        f"standard deviation over the runs. {VALIDATED_LEGEND}"
    )
    return [
        Table(f"{data}, dealt at random", caption, [_dealt_row(k[0], x) for k, x in rows.items()])
        for data, rows in found.items()
    ]


def _dealt_row(label: str, runs: Sequence[Record]) -> dict[str, str]:
    return {
        "Model": label,
        "Steps": str(runs[0]["steps"] or ""),
        "Epochs": str(runs[0]["epochs"] or ""),
        "Deals": str(len({deal_of(run) for run in runs})),
        "Shared (%)": mean_and_spread(np.array([100 * run["shared_test_share"] for run in runs])),
    } | _cells([run["scores"]["test_256"] for run in runs])
