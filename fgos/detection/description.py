"""The JSON description that weights carry, and the bounds that it must keep."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from ..errors import FGOSError
from ..io.files import check_version

FORMAT_VERSION = 1
MIN_TILE, MAX_TILE = 16, 4096
MAX_SCALES = 4
MAX_WIDTH, MAX_DEPTH, MAX_NESTING = 16384, 256, 32
_COUNTS_LAYERS = re.compile(r"depth|layers|blocks|stages|steps|convs|modules|branches")


def _size(least: int) -> tuple[Any, str]:
    side = Annotated[int, Meta(ge=least, le=MAX_TILE)]
    # Not a tuple: msgspec crashes on one in a union with a bounded number.
    pair = Annotated[list[side], Meta(min_length=2, max_length=2)]  # type: ignore[valid-type]
    return side | pair, f"one side, or a height and a width, of {least} to {MAX_TILE} px"


_Scale = Annotated[float, Meta(gt=0, le=1)]
#: The keys that prediction reads: the type of each, and the same in words.
_KEYS: dict[str, tuple[Any, str]] = {
    "threshold": (Annotated[float, Meta(gt=0, lt=1)], "a number between 0 and 1"),
    "tile": _size(MIN_TILE),
    "input_size": _size(1),
    "scales": (
        Annotated[list[_Scale], Meta(min_length=1, max_length=MAX_SCALES)],
        f"a list of up to {MAX_SCALES} numbers above 0 and at most 1",
    ),
    "reduced_min_width_px": (Annotated[int, Meta(ge=1, le=64)], "1 to 64 px"),
    "join_px": (Annotated[int, Meta(ge=0, le=256)], "a gap of 0 to 256 px"),
    "licence": (str, "text"),
    "second_opinion": (str, "the name of a shipped model"),
    "model": (dict, "a model's config"),
}


def _walk(value: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Every value in a JSON tree with the keys that lead to it; a list's items have the key ""."""
    if len(keys) > MAX_NESTING:
        raise RecursionError
    yield keys, value
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else (("", v) for v in value):
            yield from _walk(child, (*keys, key))


def _absurd(source: object, key: str, value: object, wanted: str) -> FGOSError:
    return FGOSError(
        f"{source} gives {key} as {ascii(value)[:60]}, and it must be {wanted}. "
        "Mend its description, or fetch the file again."
    )


def parse_description(text: object, source: object) -> dict[str, Any]:
    """Return the description stored as ``text`` in the file ``source``. Unknown keys pass."""
    try:
        description = json.loads(text)  # type: ignore[arg-type]
        version = description["format_version"]
        if type(version) is not int or version < 1:
            raise ValueError(version)
        for _, value in _walk(description):
            if isinstance(value, str):
                value.encode()  # JSON can spell half a character, which no report could hold
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise FGOSError(f"{source} has a damaged description. Fetch the file again.") from error
    check_version(source, version, FORMAT_VERSION)
    for key, (kind, wanted) in _KEYS.items():
        try:
            msgspec.convert(description.get(key), kind | None)
        except msgspec.ValidationError:
            raise _absurd(source, key, description[key], wanted) from None
    return description


def check_sizes(model: dict[str, Any], source: object) -> None:
    """Refuse a described model so wide or deep that building it would exhaust the machine."""
    for keys, value in _walk(model, ("model",)):
        # A loss counts pixels, and is not part of the network.
        if type(value) not in (int, float) or any(key.startswith("loss") for key in keys):
            continue
        named = [key for key in keys if key]
        bound = MAX_DEPTH if _COUNTS_LAYERS.search(named[-1]) else MAX_WIDTH
        if not abs(value) <= bound:
            raise _absurd(source, ".".join(named), value, f"at most {bound}")


def is_convolutional(description: dict[str, Any]) -> bool:
    """Whether this is FGOS-U without FGOS blocks, which needs no tile of any particular size."""
    model = description.get("model") or {}
    backbone, head = model.get("backbone"), model.get("decode_head")
    return (
        isinstance(backbone, dict)
        and isinstance(head, dict)
        and not model.get("neck")
        and (backbone.get("type"), head.get("type")) == ("FGOSUNet", "FGOSUHead")
        and backbone.get("fgos_strides") == []
    )
