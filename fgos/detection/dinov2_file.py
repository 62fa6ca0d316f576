"""Finding the published DINOv2-small: in a folder, in the hub's cache, or by one download."""

import sys
import threading
from pathlib import Path

from ..errors import FGOSError
from ..io.files import as_path, file_digest

REPOSITORY, FILE = "facebook/dinov2-small", "model.safetensors"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
PATIENCE_S = 4  # for the hub's first answer


class Unreachable(FGOSError):
    """There is no copy, and none can be fetched now."""


def _require_answer() -> None:
    """Ask once. Alone, the hub's client retries for minutes, and a name lookup can hang."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    outcome: list[Exception | None] = []

    def ask() -> None:
        try:
            get_hf_file_metadata(
                hf_hub_url(REPOSITORY, FILE, revision=REVISION), timeout=PATIENCE_S
            )
            outcome.append(None)
        except Exception as error:
            outcome.append(error)

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(PATIENCE_S)
    if failure := outcome[0] if outcome else TimeoutError():
        raise failure


def _fetch(progress: bool) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils import tqdm

    if isinstance(cached := try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION), str):
        return Path(cached)

    class Bar(tqdm):
        def __init__(self, **options: object) -> None:
            super().__init__(**options | dict(disable=not progress, file=sys.stderr))

    try:
        _require_answer()
        if progress:
            print(f"Fetching {REPOSITORY} (88 MB) for the second opinion, once.", file=sys.stderr)
        return Path(hf_hub_download(REPOSITORY, FILE, revision=REVISION, tqdm_class=Bar))
    except Exception as error:  # the hub, its HTTP client and the disk each raise their own
        raise Unreachable(
            f"DINOv2 is not on this computer, and could not be fetched ({type(error).__name__}). "
            f"Run again with a network, or give --dinov2 a folder with the {FILE} of {REPOSITORY}."
        ) from error


def find_dinov2(folder: str | Path | None = None, progress: bool = False) -> Path:
    """The checked file: ``folder``'s, or else the cache's, which is fetched if need be."""
    if folder is None:
        path = _fetch(progress)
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
