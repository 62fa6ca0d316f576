"""One photograph's scale or outline, given to others that a fixed camera took."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..errors import FGOSError
from ..job.job import StoredJob


@dataclass
class Applied:
    edits: dict[str, str] = field(default_factory=dict)  # by name, the id for ``job.undo``
    skipped: dict[str, str] = field(default_factory=dict)  # by name, why


def apply_to_many(job: StoredJob, source: str, kind: str, names: Iterable[str]) -> Applied:
    """Give photographs the "scale" (with its plane) or the "outline" of ``source``."""
    model, results = job[source], [job[name] for name in dict.fromkeys(names)]
    if kind not in ("scale", "outline"):
        raise FGOSError(f"A scale or an outline can be applied to many, but not {kind!r}.")
    value = model.plane if kind == "scale" else model.outline
    if not value:
        raise FGOSError(f"{model.image} has no {kind} of its own. Give it one first.")
    fields: dict[str, Any] = {"like" if kind == "scale" else "points": value}
    applied = Applied()
    for result in results:
        if value == (result.plane if kind == "scale" else result.outline):
            continue
        if result.error:
            applied.skipped[result.name] = "It has no result."
        elif result.size != model.size:
            applied.skipped[result.name] = f"Its size is not that of {model.image}."
        elif result.signed_off and (kind == "outline" or result.plane):
            applied.skipped[result.name] = "It has been signed off. Mark it as unreviewed first."
        else:
            applied.edits[result.name] = job.edit(result.name, kind, **fields).edits[-1]["id"]
    return applied
