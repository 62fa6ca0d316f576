"""Finding the published DINOv2-small: in a folder, in the hub's cache, or by one download."""

import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import FGOSError
from ..io.files import as_path, file_digest

REPOSITORY, FILE = "facebook/dinov2-small", "model.safetensors"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
PATIENCE_S = 4  # for the hub's first answer


class Unreachable(FGOSError):
    """There is no copy, and none can be fetched now."""


@contextmanager
def _without_telemetry() -> Iterator[None]:
    """The hub reads its variable once, at import, which may have happened already."""
    from huggingface_hub import constants

    before, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = before


def _require_answer() -> None:
    """Ask once. Alone, the hub's client retries for minutes, and a name lookup can hang."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    outcome: list[Exception | None] = []

    def ask() -> None:
        try:
            url = hf_hub_url(REPOSITORY, FILE, revision=REVISION)
            get_hf_file_metadata(url, token=False, timeout=PATIENCE_S)
            outcome.append(None)
        except Exception as error:
            outcome.append(error)

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(PATIENCE_S)
    if not outcome:
        raise TimeoutError(f"the hub did not answer within {PATIENCE_S} s")
    if outcome[0] is not None:
        raise outcome[0]


def _cause(error: Exception) -> str:
    """The error's first line, for a report: a proxy's password or a signed address stays out."""
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    text = re.sub(r"\w+://[^\s'\"]+", "its address", text.strip().partition("\n")[0])
    return f"{type(error).__name__}: {text.rstrip('.')}"


def _cached() -> Path:
    """Its place in the hub's cache. Asking the hub's client costs half a second of imports."""
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE, f"models--{REPOSITORY.replace('/', '--')}/snapshots", REVISION, FILE)


def _fetch(progress: bool) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils import tqdm

    class Bar(tqdm):
        def __init__(self, **options: object) -> None:
            super().__init__(**options | dict(disable=not progress, file=sys.stderr))

    try:
        with _without_telemetry():
            _require_answer()
            if progress:
                print(f"Fetching {REPOSITORY} (88 MB), once.", file=sys.stderr)
            # The file is public, so the user's own token is nobody's business.
            path = hf_hub_download(REPOSITORY, FILE, revision=REVISION, token=False, tqdm_class=Bar)
    except Exception as error:  # the hub, its HTTP client and the disk each raise their own
        raise Unreachable(
            f"DINOv2 is not on this computer, and could not be fetched ({_cause(error)}). "
            f"Mend that and run again, or give --dinov2 a folder with the {FILE} of {REPOSITORY}."
        ) from error
    return Path(path)


def find_dinov2(folder: str | Path | None = None, progress: bool = False) -> Path:
    """The checked file: ``folder``'s, or else the cache's, which is fetched if need be."""
    if folder is None:
        path = _cached() if _cached().is_file() else _fetch(progress)
    else:
        path = as_path(folder)
        path = path / FILE if path.is_dir() else path
        if not path.is_file():
            raise FGOSError(f"{path} does not exist. --dinov2 needs the {FILE} of {REPOSITORY}.")
    if file_digest(path) != SHA256:
        raise (FGOSError if folder else Unreachable)(
            f"{path.resolve()} is damaged, or is not the {FILE} of {REPOSITORY}: its checksum "
            "differs. Delete it, and fetch it again."
        )
    return path
