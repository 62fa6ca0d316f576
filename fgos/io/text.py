"""Users' text on its way in from a file, and on its way out to a spreadsheet or a shell."""

import os
import re
import shlex
import sys

from .files import printable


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
