"""A table as Markdown, LaTeX or CSV. Cells are plain text, and stay so in each format."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_LATEX = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "Δ": r"$\Delta$",
    "†": r"$^\dagger$",
}
# An underscore inside a word is no emphasis, so config names stay searchable.
_MARKDOWN = re.compile(r"[\\`*|<>&~$]|(?<![^\W_])_|_(?![^\W_])|(?<=\])\(")


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    rows: Sequence[Mapping[str, str]]

    def grid(self) -> list[list[str]]:
        """The header and the rows, without the columns that are empty throughout."""
        header = [key for key in _keys(self.rows) if any(row.get(key) for row in self.rows)]
        return [header, *([row.get(key, "") for key in header] for row in self.rows)]


def _keys(rows: Sequence[Mapping[str, object]]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row))


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def _latex_text(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX))


def to_markdown(table: Table) -> str:
    header, *rows = ([markdown_text(cell) for cell in row] for row in table.grid())
    lines = ["| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows)]
    blocks = [f"### {markdown_text(table.title)}", markdown_text(table.caption), "\n".join(lines)]
    return "\n\n".join(blocks) + "\n"


def to_latex(table: Table) -> str:
    """A ``table*`` float, which needs the booktabs and adjustbox packages."""
    grid = table.grid()
    header, *rows = (" & ".join(map(_latex_text, row)) + r" \\" for row in grid)
    lines = [
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{_latex_text(f'{table.title}. {table.caption}')}}}",
        r"\begin{adjustbox}{max width=\textwidth}",
        rf"\begin{{tabular}}{{l{'r' * (len(grid[0]) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{adjustbox}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def to_csv(rows: Sequence[Mapping[str, object]]) -> str:
    """With a byte-order mark, and text that starts like a formula quoted, for spreadsheets."""
    out = io.StringIO()
    writer = csv.DictWriter(out, _keys(rows), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _csv_cell(value) for key, value in row.items()} for row in rows)
    return "\ufeff" + out.getvalue()


def _csv_cell(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
