"""Finding the label files under a folder, and reading them whatever their format."""

import codecs
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

from ...errors import FGOSError
from ...io.files import require_file
from ...io.listing import IMAGE_SUFFIXES, OTHER_KIND, LeftOut, find_files, fold
from .coco import read_coco
from .cvat import read_cvat
from .label_studio import is_label_studio, read_label_studio
from .labelme import read_labelme
from .sample import Sample
from .yolo import NAME_LISTS, read_names, read_yolo

LABEL_SUFFIXES = frozenset({".json", ".xml", ".txt", ".yaml", ".yml", ".names"})
_MALFORMED = (
    *(ValueError, TypeError, IndexError, AttributeError, OverflowError, RecursionError),
    ElementTree.ParseError,
)
_YAML = (".yaml", ".yml")


def read_samples(
    source: Path, line_width: int, encoding: str | None
) -> tuple[list[Sample], list[LeftOut]]:
    """The samples of a label file or a folder, and the files there that gave none."""
    require_file(source)
    if source.suffix.lower() == ".zip" and source.is_file():
        raise FGOSError(f"{source} is an archive. Unpack it, and name the folder.")
    encoding = _text_encoding(encoding or "utf-8")
    files, left_out, pictures = [source], [], set()
    if source.is_dir() or source.suffix.lower() in _YAML:
        listing = find_files(folder_of(source), LABEL_SUFFIXES | IMAGE_SUFFIXES)
        files = [path for path in listing.files if path.suffix.lower() in LABEL_SUFFIXES]
        pictures = {fold(path.stem) for path in set(listing.files) - set(files)}
        left_out = [item for item in listing.left_out if item.reason != OTHER_KIND]

    # One format only: a folder often holds the same labels converted to another.
    samples: list[Sample] = []
    texts = [path for path in files if _is_yolo(path, folder_of(source), pictures)]
    documents = [path for path in files if path.suffix.lower() == ".xml"]
    others = [path for path in files if path.suffix.lower() not in LABEL_SUFFIXES - {".json"}]
    if source.suffix.lower() not in _YAML:
        for path in others:
            samples += _read_json(path, line_width, encoding)
    if not samples:
        for path in documents:
            samples += _read_xml(path, line_width, encoding)
    samples = samples or _read_yolo(texts, files, encoding)
    if not samples:
        raise FGOSError(
            f"{source} holds no LabelMe, COCO, YOLO, CVAT or Label Studio labels. "
            "Export them as one of these."
        )
    used = {sample.source for sample in samples}
    for path in (*others, *documents, *texts):
        if path not in used and path != source:
            left_out.append(LeftOut(path, "no labels, or in a second format"))
    # Such as a YOLO file whose photograph is missing, or a list of a split's photographs.
    unread = sorted(set(filter(_is_plain_text, files)) - set(texts))
    left_out += [LeftOut(path, "not the labels of any photograph") for path in unread]
    return samples, left_out


def folder_of(source: Path) -> Path:
    return source if source.is_dir() else source.parent


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Turn what a malformed label file raises into a message that names it."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise FGOSError(
            f"{path} is not {error.encoding.upper()} text. Name its encoding with --encoding, "
            "such as gbk, cp1252 or utf-16."
        ) from None
    except KeyError as error:
        raise FGOSError(f"{path} lacks the field {error}. Export it again.") from None
    except _MALFORMED as error:
        raise FGOSError(f"{path} is malformed ({error}). Export it again.") from None


def _text_encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise FGOSError(f"--encoding {name} is unknown. Try gbk, cp1252 or utf-16.") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def _read_json(path: Path, line_width: int, encoding: str) -> list[Sample]:
    with naming(path):
        content = json.loads(path.read_text(encoding))
        if isinstance(content, dict) and "shapes" in content:
            return [read_labelme(path, content, line_width, encoding)]
        if isinstance(content, dict) and {"images", "annotations"} <= set(content):
            return read_coco(path, content, line_width)
        if is_label_studio(content):
            return read_label_studio(path, content, line_width)
    return []


def _read_xml(path: Path, line_width: int, encoding: str) -> list[Sample]:
    with naming(path):
        root = ElementTree.fromstring(path.read_text(encoding).lstrip())
        return read_cvat(path, root, line_width) if root.tag == "annotations" else []


def _is_plain_text(path: Path) -> bool:
    """Whether it is a text file, and neither a list of classes nor a notice."""
    name = path.name.lower()
    is_other = name in NAME_LISTS or name.startswith(("readme", "licen"))
    return name.endswith(".txt") and not is_other


def _is_yolo(path: Path, folder: Path, pictures: set[str]) -> bool:
    if not _is_plain_text(path):
        return False
    folders = [folder.absolute().name, *path.relative_to(folder).parts[:-1]]
    return "labels" in map(str.lower, folders[-2:]) or fold(path.stem) in pictures


def _read_yolo(texts: list[Path], files: list[Path], encoding: str) -> list[Sample]:
    if not texts:
        return []
    names = {}
    for path in files:
        if path.suffix.lower() in _YAML or path.name.lower() in NAME_LISTS:
            with naming(path):
                if found := read_names(path, path.read_text(encoding)):
                    names[path.parent] = found
    samples = []
    for path in texts:
        nearest = next((names[folder] for folder in path.parents if folder in names), {})
        with naming(path):
            samples.append(read_yolo(path, path.read_text(encoding), nearest))
    return samples
