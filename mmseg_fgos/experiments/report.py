"""From a results folder to tables, plots and a results page."""

from collections.abc import Sequence
from pathlib import Path

from fgos.errors import FGOSError
from fgos.io.files import write_text

from ..engine.config import CONFIGS
from .comparison import Comparison, comparisons
from .formats import Table, markdown_text, to_csv, to_latex, to_markdown
from .paper.claims import claims_table
from .records import Record, read_records
from .tables import csv_rows, profiles_for, reported_tables, score_table

NOTES = "notes.md"


class Report:
    """Every run under ``results``, compared with the first of ``against`` that a table holds."""

    def __init__(self, results: Path, against: Sequence[str] = ()) -> None:
        self.results = results
        self.against = against
        self.runs = read_records(results, "run")
        if not self.runs:
            raise FGOSError(f"{results} holds no finished runs, so there are no tables to write.")
        self.profiles = read_records(results, "profile")
        self.comparisons = comparisons(self.runs)

    def check_against(self) -> None:
        for name in self.against:
            if not any(comparison.find([name]) for comparison in self.comparisons):
                labels = sorted({row.label for each in self.comparisons for row in each.rows})
                raise FGOSError(f"--against {name}: no such row. The rows: {', '.join(labels)}.")

    def sections(self) -> list[tuple[str, list[Table]]]:
        """A heading and its tables for each protocol, and last for the published figures."""
        protocols: dict[str, list[Comparison]] = {}
        for comparison in self.comparisons:
            protocols.setdefault(comparison.first["keys"]["protocol"], []).append(comparison)
        sections = []
        for group in protocols.values():
            tables = [
                score_table(each, profiles_for(each, self.profiles), each.find(self.against))
                for each in group
                # Validation scores are worth a table where they are all that some run has.
                if each.scoring != "val" or each.has_untested_runs
            ]
            # The paper's claims are about the test split at 256×256, which comes first if scored.
            if claims := claims_table(group[0]):
                tables.append(claims)
            sections.append((group[0].heading, tables))
        if reported := reported_tables(self.runs, self.profiles):
            sections.append(("Published figures", reported))
        return sections

    def write(self, out: Path, work_dir: Path, page: Path | None = None) -> None:
        from .plots import draw_all

        sections = self.sections()
        markdown = "\n".join(
            f"## {markdown_text(heading)}\n\n" + "\n".join(map(to_markdown, tables))
            for heading, tables in sections
        )
        latex = (to_latex(table) for _, tables in sections for table in tables)
        write_text(out / "tables.md", markdown)
        write_text(out / "tables.tex", "\n".join([r"% \usepackage{adjustbox,booktabs}", *latex]))
        if page:
            write_text(page, self._page(markdown))
        rows = []
        for comparison in self.comparisons:
            profiles = profiles_for(comparison, self.profiles)
            rows += csv_rows(comparison, profiles, comparison.find(self.against))
            draw_all(comparison, profiles, work_dir, out / "plots")
        write_text(out / "tables.csv", to_csv(rows))

    def _page(self, tables: str) -> str:
        notes = self.results / NOTES
        try:
            prose = notes.read_text(encoding="utf-8-sig") if notes.is_file() else "# Results"
        except UnicodeDecodeError as error:
            raise FGOSError(f"{notes} is not UTF-8. Save it as UTF-8.") from error
        banner = f"<!-- Written by fgos compare --page, from the runs and their {NOTES}. -->"
        parts = [banner, prose, tables, "## Runs", to_markdown(_origins(self.runs))]
        packaged = [*CONFIGS.glob("baselines/[!_]*.py"), *CONFIGS.glob("fgos/ablations/[!_]*.py")]
        if not_run := {path.stem for path in packaged} - {run["name"] for run in self.runs}:
            parts.append(f"Baselines and ablations with no run: {', '.join(sorted(not_run))}.")
        return "\n\n".join(part.strip() for part in parts) + "\n"


def _origins(runs: Sequence[Record]) -> Table:
    groups: dict[tuple[str, str], list[Record]] = {}
    for run in runs:
        groups.setdefault((run["hardware"], (run["commit"] or "unknown")), []).append(run)
    rows = [
        {
            "Hardware": hardware,
            "Commit": commit,
            "Runs": str(len(group)),
            "Training (min)": f"{sum(run['time']['train_s'] for run in group) / 60:.0f}",
        }
        for (hardware, commit), group in sorted(groups.items())
    ]
    return Table("Where the runs were made", "Times are summed over runs, which may overlap.", rows)
