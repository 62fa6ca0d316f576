"""Saving a crack's or a defect's priority and words, so that no text is lost."""

from typing import Any, Literal

from msgspec import Struct

from ..errors import Refused
from ..job.results import Result
from ..site.defects import drawings_on
from ..web.content import version
from .notes import merged


class TypedAdvice(Struct, forbid_unknown_fields=True):
    """One field, of the crack with this number or of the defect with this key."""

    field: Literal["priority", "recommendation", "note"]
    text: str
    version: str  # of the photograph, when the crack had this number
    was: str = ""  # the text that the page showed before
    crack: int | None = None
    key: str | None = None
    replaces: str | None = None  # the edit that saved this text at the typist's last pause


def place_advice(result: Result, typed: TypedAdvice) -> tuple[str, dict[str, Any]]:
    """The kind and the fields of the edit that saves it.

    Words for a crack or a defect that has gone meanwhile go into the photograph's note.
    """

    def changed(old: dict[str, Any]) -> dict[str, str]:
        if typed.field == "priority":
            return {"priority": typed.text}
        return {typed.field: merged(old.get(typed.field, ""), typed.was, typed.text)}

    for drawing in drawings_on(result):
        if drawing["key"] == typed.key:
            return "defect", {"key": typed.key, **changed(drawing)}
    for crack in result.cracks:
        if crack.crack == typed.crack and typed.version == version(result):
            old = result.crack_advice.get(str(crack.crack), {})
            return "advice", {"crack": crack.crack, **old, **changed(old)}

    subject = "a defect" if typed.key else f"no. {typed.crack}"
    if typed.field == "priority":
        raise Refused(f"What was {subject} no longer counts, so it takes no priority.")
    was, text = (f"On what was {subject}: {each}" for each in (typed.was, typed.text))
    return "note", {"text": merged(result.note, was, text)}
