"""Fill the tables of docs/results.md from the runs in results/, and write results/tables.csv."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fgos.io.files import write_text
from mmseg_fgos.experiments.records import Record, is_outside
from mmseg_fgos.experiments.tables import published
from mmseg_fgos.experiments.tables.claims import claims_table
from mmseg_fgos.experiments.tables.formats import Table, markdown_grid, to_csv
from mmseg_fgos.experiments.tables.writing import Tables

ROOT = Path(__file__).resolve().parents[1]
DATASETS = ("DeepCrack", "CrackMap", "Crack500")
# Their mIoU, which is our mIoU_best, at 512×512.
PEERS = {
    "DSGCrack": (91.80, 82.17, 78.82),
    "MixerCSeg": (91.51, 81.23, 78.24),
    "SCSegamba": (90.22, 80.94, 77.78),
}
# By how a config's name starts, the most particular first. This is the order of the rows too.
MODELS = {
    "fgos_large": "FGOS-Net, paper's size",
    "fgos_u_no_blocks": "FGOS-U, no FGOS blocks",
    "fgos_u": "FGOS-U",
    "fgos": "FGOS-Net, small",
    "segformer_b0": "SegFormer-B0",
    "unet_narrow": "Narrow U-Net",
}
HEADLINE = ("FGOS-Net, paper's size", "FGOS-U")
ABLATION_STEPS = 2000


class Line(NamedTuple):
    """The runs of one row, which differ in their dataset and seed."""

    is_official: bool
    model: str
    variant: str

    @property
    def cells(self) -> dict[str, str]:
        split = "official" if self.is_official else "published"
        return {"Split": split, "Model": self.model + self.variant}


Lines = dict[Line, dict[str, list[Record]]]


def line_of(run: Record) -> Line | None:
    model = next((MODELS[start] for start in MODELS if run["name"].startswith(start)), None)
    is_ablation = run["name"] == published.FULL_MODEL and run.get("steps") == ABLATION_STEPS
    if model is None or is_ablation or is_outside(run):
        return None
    variant = ""
    if "model.backbone.widths" in run["options"]:
        variant += ", wider"
    if run["options"].get("model.decode_head.smoothing") == 0:
        variant += ", unsmoothed"
    if run["epochs"]:
        variant += ", paper's recipe"
    elif run["steps"] not in (1500, 4000):
        variant += f", {run['steps']:,} steps"
    return Line(not (run["dataset"] or "").endswith(("_published", "_dealt")), model, variant)


def gather_lines(runs: Iterable[Record]) -> Lines:
    lines: Lines = defaultdict(lambda: defaultdict(list))
    for run in runs:
        if line := line_of(run):
            lines[line][run["data"]].append(run)
    order = list(MODELS.values())
    ranked = sorted(lines, key=lambda x: (x.is_official, order.index(x.model), x.variant))
    return {line: lines[line] for line in ranked}


def measured_row(line: Line, by_data: dict[str, list[Record]], names: Sequence[str]) -> dict:
    row = line.cells | dict.fromkeys(DATASETS, "")
    for data, runs in by_data.items():
        scores = [run["scores"]["test_256"]["metrics"] for run in runs]
        means = (np.mean([each[name] for each in scores]) for name in names)
        row[data] = "/".join(f"{mean:.2f}" for mean in means) + f" ({len(runs)})"
    return row


def headline_rows(lines: Lines) -> list[dict]:
    paper = {"Split": "reported", "Model": "FGOS-Net's paper"}
    for data in DATASETS:
        scores = dict(zip(published.COLUMNS, published.SCORES[data], strict=True))
        paper[data] = "/".join(f"{scores[name]:.2f}" for name in ("mIoU", "ODS", "clDice"))
    peers = [
        {"Split": "reported", "Model": f"{name}, at 512×512"}
        | {data: f"{score:.2f}" for data, score in zip(DATASETS, scores, strict=True)}
        for name, scores in PEERS.items()
    ]
    ours = [
        measured_row(line, by_data, ("mIoU_best", "ODS", "clDice"))
        for line, by_data in lines.items()
        if line.model in HEADLINE
    ]
    return [paper, *peers, *ours]


def claim_rows(tables: Tables) -> list[dict]:
    tested = [each for each in tables.comparisons if each.scoring == "test_256"]
    rows = [row for table in map(claims_table, tested) if table for row in table.rows]
    return [{**row, "Rows": ""} for row in rows if row["Verdict"] != "untested"]


def fill(page: str, tables: Tables) -> str:
    """Replace the table under each ``<!-- table: NAME -->``."""
    lines = gather_lines(tables.runs)
    rows = {
        "headline": headline_rows(lines),
        "models": [measured_row(*each, ("mIoU", "clDice")) for each in lines.items()],
        "claims": claim_rows(tables),
    }

    def table(found: re.Match[str]) -> str:
        return f"{found[1]}{markdown_grid(Table('', '', rows[found[2]]))}\n"

    return re.sub(r"(<!-- table: (\w+) -->\n\n)(?:\|.*\n)+", table, page)


def main() -> None:
    tables, page = Tables(ROOT / "results", against=["segformer_b0"]), ROOT / "docs" / "results.md"
    write_text(page, fill(page.read_text(encoding="utf-8"), tables))
    write_text(ROOT / "results" / "tables.csv", to_csv(tables.csv_rows()))
    print(f"Wrote {page} and results/tables.csv")


if __name__ == "__main__":
    main()
