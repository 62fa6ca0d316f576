"""A table as Markdown, LaTeX or CSV. Cells are plain text, and stay so in each format."""

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fgos.io.text import csv_cell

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
    "‡": r"$^\ddagger$",
}
# What pdfLaTeX cannot set without further packages: all but ASCII and the usual accented letters.
_UNSETTABLE = re.compile(r"[^ -~À-ÏÑ-Ýß-ïñ-ýÿ]")
# In characters of \footnotesize: the 345 pt line of the article class, and a cell before it wraps.
_LINE, _CELL, _GAP = 80, 26, 2
_LINES_A_FLOAT = 36
LATEX_HEADER = r"% \usepackage{booktabs}"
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
    text = " ".join(text.split()).translate(str.maketrans(_LATEX))
    return _UNSETTABLE.sub(lambda found: f"(U+{ord(found[0]):04X})", text)


def markdown_grid(table: Table) -> str:
    header, *rows = ([markdown_text(cell) for cell in row] for row in table.grid())
    lines = ["| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join(lines)


def to_markdown(table: Table) -> str:
    blocks = [
        f"### {markdown_text(table.title)}",
        markdown_text(table.caption),
        markdown_grid(table),
    ]
    return "\n\n".join(blocks) + "\n"


def _latex_cell(text: str) -> str:
    if len(text) <= _CELL:
        return _latex_text(text)
    breakable = re.sub(r"\\_|[/=]", r"\g<0>\\allowbreak{}", _latex_text(text))
    return rf"\parbox[t]{{{_CELL / 2:g}em}}{{\raggedright {breakable}\strut}}"


def _panels(grid: list[list[str]]) -> list[list[list[str]]]:
    """Split the columns into grids that fit a line. Each repeats the first column."""
    widths = [min(max(map(len, column)), _CELL) + _GAP for column in zip(*grid, strict=True)]
    panels = [[0]]
    for index in range(1, len(widths)):
        if sum(widths[each] for each in panels[-1]) + widths[index] > _LINE:
            panels.append([0])
        panels[-1].append(index)
    return [[[row[index] for index in panel] for row in grid] for panel in panels]


def _tabular(grid: list[list[str]]) -> str:
    header, *rows = (" & ".join(map(_latex_cell, row)) + r" \\" for row in grid)
    columns = list(zip(*grid[1:], strict=True))[1:]
    align = "".join("l" if max(map(len, column)) > _CELL else "r" for column in columns)
    lines = (r"\toprule", header, r"\midrule", *rows, r"\bottomrule")
    return "\n".join([rf"\begin{{tabular}}{{l{align}}}", *lines, r"\end{tabular}\par\medskip"])


def to_latex(table: Table) -> str:
    """``table*`` floats for the booktabs package. Columns are split, and type is never shrunk."""
    floats: list[list[str]] = []
    room = 0
    for panel in _panels(table.grid()):
        height = 2 + sum(math.ceil(max(1, *map(len, row)) / _CELL) for row in panel)
        if height > room:
            floats.append([])
            room = _LINES_A_FLOAT
        floats[-1].append(_tabular(panel))
        room -= height
    lines = []
    for number, tabulars in enumerate(floats):
        caption = f"{table.title}, continued." if number else f"{table.title}. {table.caption}"
        lines += [
            r"\begin{table*}",
            rf"\caption{{{_latex_text(caption)}}}",
            r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            *tabulars,
            r"\end{table*}",
        ]
    return "\n".join(lines) + "\n"


def to_csv(rows: Sequence[Mapping[str, object]]) -> str:
    """With a byte-order mark, and text that starts like a formula quoted, for spreadsheets."""
    out = io.StringIO()
    writer = csv.DictWriter(out, _keys(rows), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: csv_cell(value) for key, value in row.items()} for row in rows)
    return "\ufeff" + out.getvalue()
