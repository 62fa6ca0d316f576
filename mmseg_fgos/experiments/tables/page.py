"""A short results page: the notes of a results folder, and one table for each protocol."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fgos.io.text import read_text

from ...engine.config.loading import CONFIGS
from ..records import Record
from .across import dealt_tables, others_table
from .claims import claims_table
from .comparison import Comparison, deal_of
from .formats import Table, markdown_text, to_markdown
from .scores import (
    COMPARED,
    INTERVAL,
    LEGEND,
    VALIDATED_LEGEND,
    describe_rows,
    describe_scored,
    mean_and_spread,
    profiles_for,
    reported_tables,
    score_table,
    validated_cells,
)

NOTES = "notes.md"
BANNER = f"<!-- Written by fgos compare --page, from the runs and their {NOTES}. -->"
_LEFT_TO_THE_FULL_TABLES = ("Precision", "Recall", "OIS†")


def results_page(
    results: Path,
    runs: Sequence[Record],
    comparisons: Sequence[Comparison],
    profiles: Sequence[Record],
    against: Sequence[str],
) -> str:
    notes = results / NOTES
    prose = "\n".join(read_text(notes).splitlines()) if notes.is_file() else "# Results"
    tested = [each for each in comparisons if each.scoring == "test_256"]
    tables = []
    for comparison in tested or comparisons:
        if deal_of(comparison.first) is None:
            summary = _summary(comparison, comparisons, profiles, against)
            found = (summary, others_table(comparison), _tested_claims(comparison))
            tables += [table for table in found if table]
    tables += dealt_tables(comparisons)
    legend = [LEGEND, f"Δ is the lead over the reference, {INTERVAL}"]
    if any("‡" in key for table in tables for key in table.grid()[0]):
        legend.append(VALIDATED_LEGEND)
    parts = [BANNER, prose, "## Tables", markdown_text(" ".join(legend)), *map(to_markdown, tables)]
    if reported := reported_tables(runs, profiles):
        parts += ["## Published figures", *map(to_markdown, reported)]
    parts += ["## Runs", to_markdown(_origins(runs))]
    packaged = [*CONFIGS.glob("baselines/[!_]*.py"), *CONFIGS.glob("fgos/ablations/[!_]*.py")]
    if not_run := {path.stem for path in packaged} - {run["name"] for run in runs}:
        parts.append(f"Baselines and ablations with no run: {', '.join(sorted(not_run))}.")
    return "\n\n".join(part.strip() for part in parts) + "\n"


def _summary(
    comparison: Comparison,
    comparisons: Sequence[Comparison],
    profiles: Sequence[Record],
    against: Sequence[str],
) -> Table:
    """The main scores, with two of them also at the validated threshold and at native size."""
    speeds = profiles_for(comparison, profiles)
    full = score_table(comparison, speeds, comparison.find(against))
    native = {
        (row.label, row.first["id"]): row.metrics
        for each in comparisons
        for row in each.rows
        if each.scoring == "test_native"
    }
    left_out = set(_LEFT_TO_THE_FULL_TABLES)
    if all(cells["Pretraining"] == "none" for cells in full.rows):
        left_out.add("Pretraining")
    rows = []
    for row, cells in zip(comparison.rows, full.rows, strict=True):
        scores = native.get((row.label, row.first["id"]), {})
        rows.append(
            {key: cell for key, cell in cells.items() if key not in left_out}
            | validated_cells(row, ("threshold", *COMPARED))
            | {f"Native {x}": mean_and_spread(scores[x]) for x in COMPARED if x in scores}
        )
    scored = f"{comparison.title}: {describe_scored(comparison)}"
    return Table(comparison.heading, " ".join([scored, *describe_rows(comparison, speeds)]), rows)


def _tested_claims(comparison: Comparison) -> Table | None:
    if (table := claims_table(comparison)) is None:
        return None
    rows = [row for row in table.rows if row["Verdict"] != "untested"]
    caption = (
        "Gains in mIoU, ± a 95% margin over photographs and seeds. Verdicts hold at this model "
        f"size and schedule only. {len(table.rows) - len(rows)} further claims are untested."
    )
    return replace(table, caption=caption, rows=rows) if rows else None


def _origins(runs: Sequence[Record]) -> Table:
    groups: dict[tuple[str, str], list[Record]] = {}
    for run in runs:
        groups.setdefault((run["hardware"], (run["commit"] or "unknown")), []).append(run)
    rows = [
        {
            "Hardware": hardware,
            "Commit": commit,
            "Runs": str(len(group)),
            "Training (min)": _minutes(group),
        }
        for (hardware, commit), group in sorted(groups.items())
    ]
    caption = "Times are summed over runs, which may overlap. A resumed run times its last part."
    return Table("Where the runs were made", caption, rows)


def _minutes(runs: Sequence[Record]) -> str:
    minutes = f"{sum(run['time']['train_s'] for run in runs) / 60:.0f}"
    return f"at least {minutes}" if any(run["time"].get("resumed") for run in runs) else minutes
