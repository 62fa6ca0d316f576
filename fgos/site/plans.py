"""Plans and elevations, on which photographs are pinned."""

from dataclasses import dataclass

from ..job.job import StoredJob


@dataclass(frozen=True)
class Pin:
    name: str
    image: str
    x_px: float
    y_px: float


@dataclass(frozen=True)
class Plan:
    key: str
    title: str
    picture: bytes  # PNG or JPEG
    size: tuple[int, int]  # (H, W)
    pins: list[Pin]


def read_plans(job: StoredJob) -> list[Plan]:
    return []
