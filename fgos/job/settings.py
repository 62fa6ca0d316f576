"""The weights and settings that a job remembers, so that a later run goes on as the last did."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from ..detection.shipped import NAMES, find_weights, is_shipped
from ..errors import FGOSError
from ..io.files import as_path, atomic_path, file_digest, printable
from .layout import EDITS
from .records import Place

KEY = "settings"
AUTO = "auto"
COPIES = f"{EDITS}/weights"


class OwnFile(Struct, frozen=True):
    """A user's weights, probe or config. A copy of the first two is kept with the job."""

    name: str
    sha256: str
    place: Place | None = None  # None in a job from before places were kept

    def copy(self, out: Path) -> Path:
        return out / COPIES / self.sha256[:12] / self.name

    def find(self, out: Path, option: str) -> Path:
        places = self.place.paths(out) if self.place else []
        for path in (*places, self.copy(out)):
            with suppress(FGOSError):
                if file_digest(path) == self.sha256:
                    return path
        raise FGOSError(
            f"This job was made with {self.name}, which is not where it was, or has changed. "
            f"Give that file, or another, as {option}."
        )


class Settings(Struct, frozen=True, kw_only=True):
    """None is the default of each."""

    weights: str | OwnFile | None = None  # a shipped model is known by its name
    config: str | OwnFile | None = None  # and so is a shipped config
    scale: list[float] | None = None
    threshold: float | None = None
    second_opinion: bool | OwnFile | None = None
    min_area: int | None = None
    mask_min_area: int | None = None  # that of `fgos measure`
    mask_group: bool = False  # whether `fgos measure` groups pieces into cracks
    marker_mm: float | None = None

    def find_weights(self, out: Path) -> str | Path | None:
        """What ``--weights`` would have to say."""
        if isinstance(self.weights, OwnFile):
            return self.weights.find(out, "--weights")
        return self.weights


class Options(Struct, frozen=True, kw_only=True):
    """What one run of ``predict`` is to use."""

    weights: str | Path | None
    config: str | Path | None
    scale: float | Sequence[float] | None
    threshold: float | None
    second_opinion: bool | str | Path | None


def recall(settings: Settings, out: Path, **given: Any) -> Options:
    """The options as given, and the job's for those that are None. "auto" is the model's own."""
    if given["weights"] is None:
        given["weights"] = settings.find_weights(out)
    elif not _same_weights(find_weights(given["weights"]), settings.weights):
        # What was chosen for one model means nothing for another.
        opinion = False if settings.second_opinion is False else None
        settings = Settings(second_opinion=opinion)
    for name in ("config", "scale", "threshold", "second_opinion"):
        remembered = getattr(settings, name)
        if isinstance(given[name], str) and given[name] == AUTO:
            given[name] = None
        elif given[name] is None and isinstance(remembered, OwnFile):
            given[name] = remembered.find(out, f"--{name.replace('_', '-')}")
        elif given[name] is None:
            given[name] = remembered
    return Options(**given)


def _same_weights(path: Path, remembered: str | OwnFile | None) -> bool:
    if isinstance(remembered, OwnFile):
        with suppress(FGOSError):
            return file_digest(path) == remembered.sha256
        return False
    return path == find_weights(remembered)


def remember(
    settings: Settings, out: Path, options: Options, scales: list[float] | None, min_area: int
) -> Settings:
    """The settings with these options in them. The user's own weights are copied to edits/."""
    weights: str | OwnFile | None = None
    if options.weights is not None:
        path = find_weights(options.weights)
        weights = path.stem if is_shipped(path) and path.stem in NAMES else _keep(path, out)
    opinion = options.second_opinion
    return structs.replace(
        settings,
        weights=weights,
        config=_config(options.config, out) if options.config else None,
        scale=scales,
        min_area=min_area,
        threshold=None if options.threshold is None else float(options.threshold),
        second_opinion=_keep(as_path(opinion), out) if isinstance(opinion, str | Path) else opinion,
    )


def _config(given: str | Path, out: Path) -> str | OwnFile:
    path = as_path(given)
    return _own_file(path, out) if path.is_file() else str(given)


def _own_file(path: Path, out: Path) -> OwnFile:
    return OwnFile(printable(path.name), file_digest(path), Place.of(path.absolute(), out))


def _keep(path: Path, out: Path) -> OwnFile:
    file = _own_file(path, out)
    if not file.copy(out).is_file():
        with atomic_path(file.copy(out)) as partial:
            shutil.copyfile(path, partial)
    return file
