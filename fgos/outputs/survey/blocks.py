"""The pieces that the PDF is made of, as the JSON that its template lays out."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

Block = dict[str, Any]
Cell = str | dict[str, Any]

TABLE_ROWS = 400  # a longer table is several, so that the PDF can be typeset in parts
GALLERY_ROWS = 4
CELLS_A_PICTURE = 100  # which take about as much memory to typeset


def heading(text: str, level: int = 1) -> Block:
    return {"kind": "heading", "text": text, "level": level}


def paragraph(text: str, lead: str = "") -> Block:
    return {"kind": "paragraph", "text": text, "lead": lead}


def caption(text: str) -> Block:
    """Small print that stays with what follows it."""
    return {"kind": "caption", "text": text}


def facts(pairs: Iterable[tuple[str, Cell]]) -> Block:
    return {"kind": "facts", "pairs": [(label, value) for label, value in pairs if value]}


def strong(text: str) -> Cell:
    return {"text": text, "style": "strong"}


def alarming(text: str) -> Cell:
    return {"text": text, "style": "alarm"}


def digest(text: str) -> Cell:
    return {"text": text, "style": "digest"}


def swatch(text: str, colour: str) -> Cell:
    return {"text": text, "style": "swatch", "colour": colour}


def table(columns: dict[str, str], rows: Sequence[Sequence[Cell]]) -> Iterator[Block]:
    """``columns`` gives each heading its layout. A column with nothing in it is left out.

    A layout is a width in mm, or a share of the rest such as "2fr". ">" before it aligns right.
    """
    kept = [index for index in range(len(columns)) if any(row[index] for row in rows)]
    if not any(list(columns.values())[index].endswith("fr") for index in kept):
        kept.append(len(columns) - 1)  # to take up the rest of the width
    heads, layouts = (
        [values[index] for index in kept] for values in zip(*columns.items(), strict=True)
    )
    for start in range(0, len(rows), TABLE_ROWS):
        cells = [row[index] for row in rows[start : start + TABLE_ROWS] for index in kept]
        yield {"kind": "table", "heads": heads, "layouts": layouts, "cells": cells}


def gallery(pictures: Sequence[tuple[Block, str]], across: int) -> Iterator[Block]:
    """Of figures with their captions."""
    for start in range(0, len(pictures), GALLERY_ROWS * across):
        items = pictures[start : start + GALLERY_ROWS * across]
        yield {"kind": "gallery", "across": across, "items": items}


def weight(block: Block) -> int:
    """How much memory typesetting it takes, counted in a table's cells."""
    figures = [figure for figure, _ in block.get("items", ())]
    if "figure" in block:
        figures.append(block["figure"])
    pictures = sum(
        CELLS_A_PICTURE * figure["size"][0] * figure["size"][1] / 10_000 + 2 * len(figure["labels"])
        for figure in figures
    )
    return 10 + len(block.get("beside", block).get("cells", ())) + round(pictures)
