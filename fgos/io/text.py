"""Users' text on its way in from a file, and on its way out to a spreadsheet or a shell."""

import locale
import os
import re
import shlex
import sys
from pathlib import Path

from ..errors import FGOSError
from .files import printable


def read_text(path: Path) -> str:
    """A user's file: Unicode, or in the code page that Excel's plain CSV has on this machine.

    A few names are too little to tell one code page from another, so no others are tried.
    """
    from charset_normalizer import from_bytes

    code_page = locale.getencoding() if sys.platform == "win32" else "cp1252"
    encodings = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", code_page]
    try:
        readings = from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=1)
    except OSError as error:
        raise FGOSError(f"{path} cannot be read: {error.strerror}.") from None
    if not readings:
        raise FGOSError(f"{path} is not text that can be read here. Save it as 'CSV UTF-8'.")
    return str(min(readings, key=lambda reading: reading.encoding != "utf_8"))


def csv_cell(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value


def command_line(*words: object) -> str:
    """A command that can be pasted into the user's shell."""
    texts = [printable(str(word)) for word in words]
    if sys.platform != "win32" or "MSYSTEM" in os.environ:  # which Git Bash sets
        return shlex.join(texts)
    return " ".join(map(_quote_for_windows, texts))


def _quote_for_windows(word: str) -> str:
    """In a way that suits both cmd and PowerShell, where there is one."""
    if re.fullmatch(r"[\w./\\:=+~-]+", word):
        return word
    in_cmd = "PROMPT" in os.environ
    if re.search(r"[$`“”„]", word) and not in_cmd:  # PowerShell reads these within double quotes
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
    # Backslashes are plain, except before a quote.
    quoted = '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""') + '"'
    return quoted.replace("%", '"^%"') if in_cmd else quoted
