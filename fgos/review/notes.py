"""Saving a note so that no text is lost, whatever happened since the page showed it."""

from msgspec import Struct

from ..job.results import Result
from ..web.content import version


class TypedNote(Struct, forbid_unknown_fields=True):
    text: str
    was: str  # the text that the page showed before
    version: str  # of the photograph, when the crack had this number
    crack: int | None = None
    replaces: str | None = None  # the edit that saved this note at the typist's last pause


def merged(current: str, was: str, text: str) -> str:
    """``text`` in place of ``was``, keeping whatever else ``current`` has gained meanwhile."""
    if current == was or current in text:
        return text
    lines = f"\n{current}\n"
    if was and f"\n{was}\n" in lines:
        return lines.replace(f"\n{was}\n", f"\n{text}\n" if text else "\n", 1).strip()
    return current if f"\n{text}\n" in lines else f"{current}\n{text}".strip()


def place_note(result: Result, note: TypedNote) -> tuple[int | None, str]:
    """The crack that the note goes on, or None for the photograph, and its whole text there."""
    if note.crack is None:
        return None, merged(result.note, note.was, note.text)
    numbers = [piece.crack.crack for piece in result.pieces]
    if note.version == version(result) and note.crack in numbers:
        return note.crack, merged(result.crack_notes.get(str(note.crack), ""), note.was, note.text)
    was, text = (f"On what was no. {note.crack}: {each}" for each in (note.was, note.text))
    return None, merged(result.note, was, text)
