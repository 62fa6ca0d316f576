"""The shortest crack that a job reports."""

from msgspec import Struct

KEY = "shortest"


class Shortest(Struct, frozen=True):
    """None is no limit. Millimetres hold for a crack that has them, and pixels for any other."""

    length_mm: float | None = None
    length_px: float | None = None

    def leaves_out(self, length_px: float, length_mm: float | None) -> bool:
        if self.length_mm and length_mm is not None:
            return length_mm < self.length_mm
        return length_px < (self.length_px or 0)

    def __str__(self) -> str:
        limits = (self.length_mm, "mm"), (self.length_px, "px")
        return " or ".join(f"{length:g} {unit}" for length, unit in limits if length)
