"""What a person says of a job. It is kept in the folder of results, for every later report."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from filelock import FileLock

from ...errors import FGOSError
from ...io.files import write_json
from ...io.guard import check_outputs, json_with
from ...site.classes import OWN, SCHEMES, Scheme
from .typesetting import PAPERS

FOLDER = "survey"
FORMAT_VERSION = 1
MAX_LINE, MAX_REMARKS = 200, 20_000


def _text(label: str, default: str = "") -> Any:
    return field(default=default, metadata={"label": label})


@dataclass(frozen=True)
class Details:
    title: str = _text("Title", "Crack survey")
    client: str = _text("Client")
    site: str = _text("Site")
    reference: str = _text("Job reference")
    inspector: str = _text("Inspector")
    organisation: str = _text("Organisation")
    date: str = _text("Date of inspection")
    remarks: str = _text("Remarks")
    classes: str = _text("Width classes", "bre-251")  # a key of SCHEMES, "own", or "" for none
    paper: str = _text("Paper", "a4")

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            limit = MAX_REMARKS if each.name == "remarks" else MAX_LINE
            if not isinstance(value, str) or len(value) > limit:
                raise FGOSError(
                    f"{each.metadata['label']} must be text of at most {limit:,} characters."
                )
        for value, choices in ((self.classes, (*SCHEMES, OWN, "")), (self.paper, PAPERS)):
            if value not in choices:
                raise FGOSError(f"{value!r} is not one of: {', '.join(filter(None, choices))}.")

    @classmethod
    def from_json(cls, content: Any) -> "Details":
        """Keys that are missing take their defaults, and others are ignored."""
        if not isinstance(content, dict):
            raise FGOSError("A job's details must be a JSON object.")
        return cls(
            **{each.name: content[each.name] for each in fields(cls) if each.name in content}
        )


def lock(results: str | Path) -> FileLock:
    """Held while anything under ``survey/`` is written."""
    return FileLock(Path(results, FOLDER, ".lock"))


def _stored(results: str | Path) -> tuple[Details, Scheme | None]:
    """The details, and the user's own classes if they ever gave any."""
    path = Path(results, FOLDER, "job.json")
    if not path.exists():
        return Details(), None
    try:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
        if content["format_version"] > FORMAT_VERSION:
            raise FGOSError("a later release wrote it")
        details, own = Details.from_json(content), content.get("own_classes")
        if own is None and details.classes != OWN:
            return details, None
        labels, limits = tuple(map(str, own["labels"])), tuple(map(float, own["limits_mm"]))
        if not limits or len(labels) != len(limits) + 1 or limits != tuple(sorted(limits)):
            raise FGOSError("its classes and limits do not match")
        return details, Scheme(OWN, str(own["title"]), "", labels, limits)
    except (FGOSError, ValueError, KeyError, TypeError) as error:
        raise FGOSError(
            f"{path} cannot be read ({error}). Mend it, or delete it and give the details again."
        ) from None


def read_details(results: str | Path) -> Details:
    return _stored(results)[0]


def scheme_for(results: str | Path, details: Details) -> Scheme | None:
    if details.classes != OWN:
        return SCHEMES.get(details.classes)
    if (own := _stored(results)[1]) is None:
        raise FGOSError("This job has no classes of its own. Give a file: fgos report --classes.")
    return own


def read_scheme(results: str | Path) -> Scheme | None:
    """The width classes that this job uses, if any."""
    return scheme_for(results, read_details(results))


def save_details(results: str | Path, details: Details, own: Scheme | None = None) -> None:
    """``own`` is copied in, so that the job does not depend on the file that it came from."""
    path = Path(results, FOLDER, "job.json")
    if own is None:
        scheme_for(results, details)
    check_outputs({"folder of results": path}, ours=json_with("format_version"))
    with lock(results):
        own = own or _stored(results)[1]
        content = {"format_version": FORMAT_VERSION, **asdict(details)}
        write_json(path, content | ({"own_classes": asdict(own)} if own else {}))
