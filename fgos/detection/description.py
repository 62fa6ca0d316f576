"""The JSON description that weights carry."""

import json
from typing import Any

from ..errors import FGOSError

FORMAT_VERSION = 1


def parse_description(text: object, source: object) -> dict[str, Any]:
    """Return the description stored as ``text`` in the file ``source``."""
    try:
        description = json.loads(text)  # type: ignore[arg-type]
        newer = description["format_version"] > FORMAT_VERSION
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise FGOSError(f"{source} has a damaged description. Fetch the file again.") from error
    if newer:
        raise FGOSError(
            f"{source} has format version {description['format_version']}, and this release "
            f"reads version {FORMAT_VERSION}. Upgrade mmseg-fgos."
        )
    return description
