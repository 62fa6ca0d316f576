"""From a results folder to tables, plots and a results page."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from fgos.errors import FGOSError
from fgos.io.files import write_text
from fgos.io.guard import guard_outputs

from ..records import read_records
from .across import dealt_tables, others_table
from .claims import claims_table
from .comparison import Comparison, comparisons
from .formats import LATEX_HEADER, Table, markdown_text, to_csv, to_latex, to_markdown
from .page import results_page
from .scores import csv_rows, profiles_for, reported_tables, score_table, validated_table


def guard_tables(out: Path, page: Path | None) -> AbstractContextManager[None]:
    """Refuse to replace a file that a person wrote or has edited."""
    tables = [out / f"tables.{suffix}" for suffix in ("md", "tex", "csv")]
    return guard_outputs({"--out": tables, "--page": page})


class Tables:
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
            tables: list[Table | None] = []
            for each in group:
                # Validation scores are worth a table where they are all that some run has.
                if each.scoring != "val" or each.has_untested_runs:
                    profiles, against = profiles_for(each, self.profiles), each.find(self.against)
                    tables += [score_table(each, profiles, against), validated_table(each, against)]
            # The paper's claims are about the test split at 256×256, which comes first if scored.
            tables += [others_table(group[0]), claims_table(group[0])]
            sections.append((group[0].heading, [table for table in tables if table]))
        if dealt := dealt_tables(self.comparisons):
            sections.append(("Dealt splits", dealt))
        if reported := reported_tables(self.runs, self.profiles):
            sections.append(("Published figures", reported))
        return sections

    def csv_rows(self) -> list[dict[str, object]]:
        rows = []
        for each in self.comparisons:
            rows += csv_rows(each, profiles_for(each, self.profiles), each.find(self.against))
        return rows

    def write(self, out: Path, work_dir: Path, page: Path | None = None) -> None:
        from .plots import draw_all

        sections = self.sections()
        markdown = "\n".join(
            f"## {markdown_text(heading)}\n\n" + "\n".join(map(to_markdown, tables))
            for heading, tables in sections
        )
        # LaTeX stops once some fifty floats wait for a place.
        latex = "\\clearpage\n".join("\n".join(map(to_latex, tables)) for _, tables in sections)
        with guard_tables(out, page):
            write_text(out / "tables.md", markdown)
            write_text(out / "tables.csv", to_csv(self.csv_rows()))
            write_text(out / "tables.tex", f"{LATEX_HEADER}\n{latex}")
            if page:
                found = (self.runs, self.comparisons, self.profiles)
                write_text(page, results_page(self.results, *found, self.against))
        for each in self.comparisons:
            draw_all(each, profiles_for(each, self.profiles), work_dir, out / "plots")
