"""What the tables of a comparison say."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from fgos.scoring.scores import METRIC_NAMES, SWEPT

from ..records import VALIDATED, Record, is_outside
from . import published
from .comparison import Comparison, Row, describe_options, shared_options
from .formats import Table

_SHOWN = ("mIoU", "F1", "Precision", "Recall", "clDice", "mIoU_best", "ODS", "OIS")
# Shrinking a label breaks its thin lines, which these two would charge to the model.
_SHOWN_AT_NATIVE_SIZE = ("clIoU", "Betti0Error")
_SHOWN_VALIDATED = ("mIoU", "F1", "Precision", "Recall", "clDice")
COMPARED = ("mIoU", "clDice")
LEGEND = "Mean ± standard deviation over seeds. † At the best threshold for these images."
VALIDATED_LEGEND = (
    "‡ At the threshold that each run chose on validation; for a checkpoint, the one in its file."
)
INTERVAL = (
    "with a 95% paired bootstrap interval over photographs, which leaves out the spread over seeds."
)


def profiles_for(comparison: Comparison, profiles: Sequence[Record]) -> dict[str, Record]:
    """By row label, all from one machine: the one that has measured the most rows."""
    networks = {row.label: row.first["keys"]["network"] for row in comparison.rows}
    useful = [profile for profile in profiles if profile["network"] in networks.values()]
    machines = Counter(profile["hardware"] for profile in useful)
    machine = max(sorted(machines), key=machines.__getitem__, default=None)
    chosen = {profile["network"]: profile for profile in useful if profile["hardware"] == machine}
    return {label: chosen[network] for label, network in networks.items() if network in chosen}


def score_table(comparison: Comparison, profiles: dict[str, Record], against: Row | None) -> Table:
    against = against if len(comparison.rows) > 1 else None
    shown: tuple[str, ...] = _SHOWN
    if comparison.setting["resolution"] == "native":
        shown += _SHOWN_AT_NATIVE_SIZE
    rows = []
    for row in comparison.rows:
        profile, metrics = profiles.get(row.label), row.metrics
        cells = {
            "Model": row.label,
            "Pretraining": _pretraining(row.first),
            "Parameters (M)": f"{count / 1e6:.2f}" if (count := row.first["parameters"]) else "",
            "GFLOPs": f"{profile['gflops']:.2f}" if profile else "",
            "Time (ms)": f"{profile['latency_ms']:.1f}" if profile else "",
            "Learning rate": f"{row.first['lr']:g}" if row.first["lr"] else "",
            "Seeds": "" if is_outside(row.first) else str(len(row.runs)),
        }
        for name in shown:
            if name in metrics:
                cells[f"{name}†" if name in SWEPT else name] = mean_and_spread(metrics[name])
        rows.append(cells | {f"Δ{name}": _lead(row, against, name) for name in COMPARED})
    parts = [f"{comparison.heading}: {describe_scored(comparison)}", LEGEND]
    parts += describe_rows(comparison, profiles)
    if against:
        parts.append(f"Δ is the lead over {against.label}, {INTERVAL}")
    return Table(comparison.title, " ".join(parts), rows)


def validated_table(comparison: Comparison, against: Row | None) -> Table | None:
    """The rows that have a threshold of their own, scored there."""
    rows = []
    for row in comparison.rows:
        if cells := validated_cells(row, ("threshold", *_SHOWN_VALIDATED)):
            leads = {f"Δ{name}‡": _lead(row, against, name + VALIDATED) for name in COMPARED}
            rows.append({"Model": row.label} | cells | (leads if len(comparison.rows) > 1 else {}))
    caption = f"{comparison.heading}. {VALIDATED_LEGEND} All else is as in the table before."
    return Table(f"{comparison.title}, validated thresholds", caption, rows) if rows else None


def validated_cells(row: Row, names: Sequence[str]) -> dict[str, str]:
    metrics = row.metrics
    found = [name for name in names if name + VALIDATED in metrics]
    return {f"{name}‡": mean_and_spread(metrics[name + VALIDATED]) for name in found}


def _pretraining(run: Record) -> str:
    return "unknown" if is_outside(run) else run["pretraining"] or "none"


def mean_and_spread(values: np.ndarray) -> str:
    return f"{values.mean():.2f}" + (f" ± {values.std(ddof=1):.2f}" if len(values) > 1 else "")


def _interval(draws: np.ndarray) -> list[float]:
    return np.percentile(draws, [2.5, 97.5]).tolist()


def _lead(row: Row, against: Row | None, metric: str) -> str:
    if not (against and metric in row.metrics and metric in against.metrics):
        return ""
    if row is against:
        return "reference"
    lead, draws = row.difference(against, metric)
    interval = "" if draws is None else " [{:+.2f}, {:+.2f}]".format(*_interval(draws))
    return f"{lead:+.2f}{interval}"


def describe_scored(comparison: Comparison) -> str:
    groups = comparison.rows[0].groups
    return (
        f"{len(groups)} images of {len(set(groups))} photographs, split hash "
        f"{comparison.split['hash']}, threshold {comparison.setting['threshold']}."
    )


def describe_rows(comparison: Comparison, profiles: dict[str, Record]) -> list[str]:
    """The sentences of a caption that are particular to these rows."""
    parts, runs = [], [run for row in comparison.rows for run in row.runs]
    if comparison.scoring == "val":
        parts.append("These images chose the checkpoints, so the scores run high.")
    elif share := comparison.first.get("shared_test_share"):
        parts.append(f"{share:.0%} of them are crops of a photograph that is also in training.")
    options = shared_options(runs) | comparison.first.get("dataset_options", {})
    if options:
        parts.append(f"Every trained row has {describe_options(options)}.")
    if searches := sorted({run.get("search") or "" for run in runs} - {""}):
        parts.append(f"Learning rates: {'; '.join(searches)}.")
    if sources := sorted({f"({run['source']})" for run in runs if is_outside(run)}):
        parts.append(
            f"Rows marked {' or '.join(sources)} were only scored here: their training data and "
            "recipe may differ."
        )
    for row in comparison.rows:
        if seen := row.first["scores"][comparison.scoring].get("seen_in_training"):
            parts.append(f"{row.label} was trained on {seen} of these very images.")
    if profiles:
        hardware = next(iter(profiles.values()))["hardware"]
        parts.append(f"GFLOPs and time are for one 256×256 image on {hardware}.")
    if notes := sorted({run.get("note") or "" for run in runs} - {""}):
        parts.append(f"Notes on runs: {'; '.join(notes)}")
    return parts


def csv_rows(
    comparison: Comparison, profiles: dict[str, Record], against: Row | None
) -> list[dict[str, object]]:
    """Every score of every row as numbers, with the protocol beside them."""
    rows = []
    for row in comparison.rows:
        run, profile, metrics = row.first, profiles.get(row.label, {}), row.metrics
        cells: dict[str, object] = {
            "data": run["data"],
            "recipe": run["dataset"],
            "protocol": run["keys"]["protocol"],
            "epochs": run["epochs"],
            **{key: comparison.setting[key] for key in ("split", "resolution", "threshold")},
            "split_hash": comparison.split["hash"],
            "model": row.label,
            "pretraining": _pretraining(run),
            "parameters": run["parameters"],
            **{key: profile.get(key) for key in ("gflops", "latency_ms", "hardware")},
            "lr": run["lr"],
            "seeds": len(row.runs),
            "against": against.label if against else None,
        }
        names = [name + suffix for suffix in ("", VALIDATED) for name in METRIC_NAMES]
        for name in filter(metrics.__contains__, names):
            figures = {name: metrics[name].mean()}
            figures[f"{name}_std"] = metrics[name].std(ddof=1) if len(row.runs) > 1 else None
            lead = low = high = None
            if against and row is not against and name in against.metrics:
                lead, draws = row.difference(against, name)
                if draws is not None:
                    low, high = _interval(draws)
            figures |= {f"{name}_delta": lead, f"{name}_low": low, f"{name}_high": high}
            cells |= {key: x if x is None else round(float(x), 3) for key, x in figures.items()}
        chosen = metrics.get("threshold" + VALIDATED)
        cells["threshold" + VALIDATED] = None if chosen is None else round(chosen.mean(), 3)
        cells |= {"steps": run.get("steps"), "source": run.get("source", "trained")}
        rows.append(cells)
    return rows


def reported_tables(runs: Sequence[Record], profiles: Sequence[Record]) -> list[Table]:
    """The paper's scores and size, apart from all that was measured. Empty on other data."""
    if not any(run["data"] in published.SCORES for run in runs):
        return []
    scores = [
        {"Model": "FGOS-Net (reported)", "Dataset": data}
        | {name: f"{x:.2f}" if x else "" for name, x in zip(published.COLUMNS, row, strict=True)}
        for data, row in published.SCORES.items()
    ]
    caption = (
        f"Reported by the authors at 256×256 ({published.SOURCE}), not reproduced. Their splits "
        "and evaluator are unconfirmed. The nearest measured rows are those of a _published recipe."
    )
    sizes = [_size("FGOS-Net (reported)", published.PARAMETERS, published.GFLOPS, published.SPEED)]
    ours = {
        (run["name"], run["keys"]["network"]): run["parameters"]
        for run in runs
        if run["name"].startswith("fgos_")
        and not is_outside(run)
        and not any(key.startswith("model") for key in run["options"])
    }
    for (name, network), parameters in sorted(ours.items()):
        measured = [profile for profile in profiles if profile["network"] == network]
        speeds = (f"{1000 / each['latency_ms']:.1f} FPS on {each['hardware']}" for each in measured)
        gflops = measured[0]["gflops"] if measured else None
        sizes.append(_size(f"{name} (measured)", parameters, gflops, "; ".join(speeds)))
    return [
        Table("Reported scores", caption, scores),
        Table("Reported size, and the size of this implementation", "At 256×256.", sizes),
    ]


def _size(model: str, parameters: float, gflops: float | None, speed: str) -> dict[str, str]:
    return {
        "Model": model,
        "Parameters (M)": f"{parameters / 1e6:.2f}",
        "GFLOPs": "" if gflops is None else f"{gflops:.2f}",
        "Speed": speed,
    }
