"""An estimate of how far down its page the PDF has come, so that a map can fill what is left.

A map cannot break across pages, and Typst cannot size one by the room that remains. These
heights, in mm, follow the template. A wrong one costs some blank paper, and nothing more.
"""

import math
from collections.abc import Iterable, Iterator

from .blocks import Block, Cell

MARGINS = (36, 38)  # both sides together; top and bottom together
GAP = 3.2  # between blocks
ROW, ROW_LINE, ROW_LETTER = 4.6, 3.65, 1.42  # a table's row, a further line, a letter's width
LINE, LETTER = 4.15, 1.55  # of running text
TITLE, BAR, FACT = 14.0, 3.6, 4.0  # round a map
ASIDE = 34  # the least width in which a map's facts stand beside it
SLACK = 5
NEXT_MAP = 105  # the room that one mostly needs, with its title and its table's first rows


def _lines(cell: Cell, letters: float) -> int:
    text = cell if isinstance(cell, str) else f"   {cell['text']}"
    return sum(max(1, math.ceil(len(line) / letters)) for line in text.split("\n"))


def _rows(table: Block, width: float) -> list[float]:
    sizes = [float(layout.strip(">fr")) for layout in table["layouts"]]
    shared = [layout.endswith("fr") for layout in table["layouts"]]
    shares = sum(size for size, share in zip(sizes, shared, strict=True) if share)
    per_share = max(width - (sum(sizes) - shares), 10) / shares
    widths = [
        size * per_share if share else size for size, share in zip(sizes, shared, strict=True)
    ]
    heights = []
    for start in range(0, len(table["cells"]), len(widths)):
        cells = zip(table["cells"][start : start + len(widths)], widths, strict=True)
        lines = max(_lines(cell, (wide - 2) / ROW_LETTER) for cell, wide in cells)
        heights.append(ROW + (lines - 1) * ROW_LINE)
    return heights


class Paging:
    def __init__(self, paper_mm: tuple[float, float]) -> None:
        self.width, self.height = paper_mm[0] - MARGINS[0], paper_mm[1] - MARGINS[1]
        self.used = 0.0
        self._headings = 0.0  # the height of those that must stay with the next block

    def _map(self, block: Block) -> float:
        wide, high = block["figure"]["size"]
        high += BAR if "bar" in block["figure"] else 0
        facts = FACT * len(block["pairs"])
        if "beside" in block:
            high = max(
                high, facts + 2 * FACT + ROW + sum(_rows(block["beside"], self.width - wide))
            )
        elif self.width - wide <= ASIDE:
            high += facts + 1
        return high + (TITLE if "title" in block else 2)

    def pieces(self, block: Block) -> list[float]:
        """The heights of its parts, between which a page may end."""
        match block["kind"]:
            case "map":
                return [self._map(block)]
            case "table":
                first, *others = _rows(block, self.width)
                return [GAP + ROW + first, *others]
            case "gallery":
                highs, across = [each["size"][1] for each, _ in block["items"]], block["across"]
                return [max(highs[n : n + across]) + 6 for n in range(0, len(highs), across)]
            case "heading":
                return [10.5 if block["level"] == 1 else 7]
            case "paragraph" | "caption":
                letters = self.width / (LETTER if block["kind"] == "paragraph" else ROW_LETTER)
                return [GAP - 2] + [LINE] * _lines(block["text"], letters)
            case "cover":
                return [
                    25 + FACT * math.ceil(len(block["facts"]) / 2) + (12 if block["terms"] else 0)
                ]
            case "headlines":
                return [15]
            case "sign-off":
                return [25 if block["issued"] else 8]
        return []  # no map comes after the other kinds

    def following(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Pass blocks on, and keep count."""
        for block in blocks:
            for piece in self.pieces(block):
                if self.used + piece > self.height:  # a table repeats its heading, a map its gap
                    self.used = self._headings + {"table": ROW, "map": -7}.get(block["kind"], 0)
                self.used += piece
                sticky = block["kind"] in ("heading", "caption")
                self._headings = self._headings + piece if sticky else 0
            yield block

    def map_height(self, least: float, usual: float, most: float, after: float) -> float:
        """For a map that blocks as high as ``after`` will follow."""
        around, started = TITLE + BAR + SLACK, min(after, 4 * ROW)
        room = self.height - self.used - around
        if room - started < least:
            room = self.height - self._headings - around + 7
        height = min(usual, room - started)
        spare = room - height - after
        if -3 * ROW < spare < NEXT_MAP:  # end the page with this surface
            return min(max(height + spare, least), most)
        return height
