"""What is known of one crack, in pixels."""

from dataclasses import dataclass, field

RESOLUTION_LIMIT_PX = 3.0
# Each width, and its own ±. A column's name ends in _px or _mm.
WIDTHS = {
    "width_median": "width_uncertainty",
    "width_p95": "width_p95_uncertainty",
    "width_max": "width_max_uncertainty",
}
WIDTH_COLUMNS = ("width_uncertainty_px", "width_source", "width_flags", "mask_width_px")
WIDTH_FLAGS = {
    "light": "It is lighter than its surface, so this may be the width of a filling or deposit.",
    "shadow": "One side is much darker than the other. A shadow may be taken for part of it.",
    "clipped": "The photograph is pure black or white here, which hides the true contrast.",
    "faint": "It barely stands out from the texture of the surface.",
    "blurred": "The photograph is out of focus or shaken here. A sharper one would narrow the ±.",
    "unreadable": "The photograph shows no line here, so the width is the mask's.",
}
FLAG_BITS = {name: 1 << bit for bit, name in enumerate(WIDTH_FLAGS)}


def flag_words(bits: int) -> str:
    return " ".join(name for name, bit in FLAG_BITS.items() if bits & bit)


@dataclass(frozen=True)
class Crack:
    """One crack. (0, 0) is the centre of the top left pixel, and y points down."""

    crack: int  # from 1, longest first
    length_px: float  # of all branches and bridges together
    width_median_px: float
    width_p95_px: float
    width_max_px: float
    area_px: int  # of the mask
    longest_path_px: float
    orientation_deg: float  # of the main axis, anticlockwise from horizontal, 0 to 180
    branches: int  # stretches between ends and junctions: 1 for a line, 3 for a Y
    x_px: float  # the point of the centreline that is nearest to the centroid
    y_px: float
    left_px: int  # the bounding box, inclusive
    top_px: int
    right_px: int
    bottom_px: int
    confidence: float | None  # mean probability
    at_resolution_limit: bool
    centrelines: list[list[list[float]]]  # polylines of [x, y]
    # The defaults describe a record that was stored when all widths were the mask's.
    width_uncertainty_px: float | None = None  # holds 9 times in 10; a mask's width has none
    width_source: str = "mask"  # or "photograph"
    width_flags: str = ""  # keys of WIDTH_FLAGS, with spaces between
    mask_width_px: float | None = None  # the median
    # About every 8 px: [x, y, direction_deg, length_px, width_px, uncertainty_px].
    stations: list[list[float]] = field(default_factory=list, repr=False)
    # The photograph's blur at each station, or None where no width could be read there.
    station_blur_px: list[float | None] = field(default_factory=list, repr=False)
    width_p95_uncertainty_px: float | None = None
    width_max_uncertainty_px: float | None = None
    pieces: int = 1  # separate parts of the mask
    bridged_px: float = 0.0  # of its length, in the gaps between those
    bridges: list[list[list[float]]] = field(default_factory=list, repr=False)  # two [x, y] each

    def __post_init__(self) -> None:
        if self.mask_width_px is None:
            object.__setattr__(self, "mask_width_px", self.width_median_px)
        # A record from when only the median had a ±: the others get the same share of theirs.
        if self.width_uncertainty_px and self.width_p95_uncertainty_px is None:
            share = self.width_uncertainty_px / max(self.width_median_px, 0.01)
            for name in ("width_p95", "width_max"):
                doubt = round(share * getattr(self, f"{name}_px"), 2)
                object.__setattr__(self, f"{WIDTHS[name]}_px", doubt)
