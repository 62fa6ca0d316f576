"""A result's large arrays: the model's output and the photograph, of which the latest are kept."""

import hashlib
import io
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import cv2
import numpy as np
from PIL import PngImagePlugin

from ..errors import FGOSError
from ..io.files import file_digest
from ..io.sources import Photograph, Source, open_source
from ..measurement.crack import Crack
from ..measurement.measurement import measure_mask
from .corrections import read_painted
from .edits import Edit
from .replay import CRACK, DOUBTFUL, replay
from .results import Result

GREY = {CRACK: 255, DOUBTFUL: 128}  # in the model's file
# One photograph is being edited while the files of the one before are written.
KEPT = 2


def _recode(array: np.ndarray, values: dict[int, int]) -> np.ndarray:
    table = np.zeros(256, np.uint8)
    table[list(values)] = list(values.values())
    return cv2.LUT(array, table)


def model_layers(mask: np.ndarray, doubtful: np.ndarray | None) -> np.ndarray:
    """uint8 (H, W) layers from bool (H, W) masks."""
    layers = mask.astype(np.uint8)
    if doubtful is not None and doubtful.any():
        layers[doubtful & ~mask] = DOUBTFUL
    return layers


def model_picture(layers: np.ndarray) -> np.ndarray:
    return _recode(layers, GREY)


@contextmanager
def memory_errors(name: object) -> Iterator[None]:
    """Running out of memory, as NumPy or OpenCV reports it, costs only this file."""
    try:
        yield
    except (MemoryError, cv2.error) as error:
        if isinstance(error, cv2.error) and not any(
            words in str(error) for words in ("Insufficient memory", "bad_alloc", "bad allocation")
        ):
            raise
        raise FGOSError(f"{name} does not fit in memory. Cut it into parts.") from None


class Pixels:
    def __init__(self, max_pixels: int) -> None:
        self.max_pixels = max_pixels
        self._kept: dict[str, dict[object, Any]] = {}
        self._guard = threading.Lock()

    def keep(self, kind: str, key: object, value: Any) -> Any:
        with self._guard:
            kept = self._kept.setdefault(kind, {})
            kept.pop(key, None)
            kept[key] = value
            while len(kept) > KEPT:
                del kept[next(iter(kept))]
        return value

    def _find(self, kind: str, key: object) -> Any:
        value = self._kept.get(kind, {}).get(key)
        return None if value is None else self.keep(kind, key, value)

    def forget(self) -> None:
        self._kept = {}

    def _decode(self, result: Result, kind: str, digest: str | None = None) -> np.ndarray:
        path = result.path(kind)
        if result.size[0] * result.size[1] > self.max_pixels:
            raise FGOSError(
                f"{result.image} is over the limit of {self.max_pixels / 1e6:g} megapixels. "
                "Raise the limit with FGOS_MAX_MEGAPIXELS."
            )
        with suppress(OSError, SyntaxError, ValueError):
            content = path.read_bytes()
            head = PngImagePlugin.PngImageFile(io.BytesIO(content))
            intact = digest in (None, hashlib.sha256(content).hexdigest())
            if intact and (head.mode, head.size[::-1]) == ("L", result.size):
                array = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
                if array is not None:
                    return array
        raise FGOSError(f"{path} is missing or damaged. Inspect {result.image} again.")

    def model(self, result: Result) -> np.ndarray:
        """uint8 (H, W) layers as the model gave them. Not to be written to."""
        if (layers := self._find("model", result.basis)) is not None:
            return layers
        if "model" in result.files:
            greys = self._decode(result, "model", result.basis)
            layers = _recode(greys, {grey: bit for bit, grey in GREY.items()})
        else:  # format 1 kept only the mask
            layers = read_painted(result, self.max_pixels).view(np.uint8)
        return self.keep("model", result.basis, layers)

    def layers(self, result: Result, edits: list[Edit]) -> np.ndarray:
        """uint8 (H, W) layers after the edits that shape them. Not to be written to."""
        if (layers := self._find("layers", result.geometry)) is not None:
            return layers
        layers = self.model(result)
        if edits or result.marker:
            layers = replay(layers.copy(), result, edits)
        return self.keep("layers", result.geometry, layers)

    def probability(self, result: Result) -> np.ndarray | None:
        key = result.name, result.basis, str(result.settings)
        if (found := self._find("probability", key)) is None and "probability" in result.files:
            with suppress(FGOSError):  # only the confidence needs it
                found = self.keep("probability", key, self._decode(result, "probability"))
        return found

    @contextmanager
    def photograph(self, result: Result) -> Iterator[Source]:
        if (found := self._find("photograph", result.photograph_sha256)) is not None:
            yield found
            return
        path = result.photograph
        if path is None:
            raise FGOSError(f"{result.image} is a mask that was measured without its photograph.")
        if not path.is_file():
            raise FGOSError(
                f"{path} is not there any more. Put it back, or run the inspection again on the "
                "folder that it has moved to."
            )
        if file_digest(path) != result.photograph_sha256:
            raise FGOSError(f"{path} has changed since it was inspected. Inspect it again.")
        with open_source(path, self.max_pixels) as source:
            if tuple(source.size) != result.size:
                raise FGOSError(f"{path} has not the size of its result. Inspect it again.")
            if isinstance(source, Photograph):
                self.keep("photograph", result.photograph_sha256, source)
            yield source

    def measure(
        self,
        result: Result,
        mask: np.ndarray,
        are_cracks: bool,
        source: Source | None = None,
        probability: np.ndarray | None = None,
    ) -> tuple[list[Crack], bool]:
        """The mask's pieces, and whether they had all that a crack is measured with.

        Pieces that do not count, of which a brick wall has hundreds, get the mask's width.
        """
        with ExitStack() as stack:
            if are_cracks and source is None and result.photograph:
                with suppress(FGOSError):  # each row says that its width is the mask's
                    source = stack.enter_context(self.photograph(result))
            source = source if are_cracks else None
            probability = self.probability(result) if probability is None else probability
            photo = source.pixels if isinstance(source, Photograph) else source
            cracks = measure_mask(mask, probability, photo)
        return cracks, source is not None or result.photograph is None
