"""Opening the review app in the user's browser."""

import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

LAUNCH_PAGE = """<!doctype html>
<meta charset="utf-8">
<meta http-equiv="refresh" content="0; url={address}">
<title>fgos review</title>
<a href="{address}">Open the review app</a>
"""


@contextmanager
def opened_in_browser(address: str) -> Iterator[None]:
    """Other accounts can read a browser's command line, so it is given a private file that leads
    to the address, and not the token itself."""
    with TemporaryDirectory(prefix="fgos-review-", ignore_cleanup_errors=True) as folder:
        page = Path(folder, "open.html")
        page.write_text(LAUNCH_PAGE.format(address=escape(address)), encoding="utf-8")
        # A browser that runs in the terminal would not return.
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield
