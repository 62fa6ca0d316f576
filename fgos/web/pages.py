"""Making a page: one file, with its styles and scripts inside.

``templates/common`` is the viewer, list, table and keys of every page. ``cracks`` adds what
report.html and the review app share. A page's scripts have one scope, and make ``page``.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from xstatic.pkg import leaflet

from ..job.records import plain

TEMPLATES = Path(__file__).with_name("templates")
_ENVIRONMENT = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_JSON = msgspec.json.Encoder(enc_hook=plain)  # several times as fast as Jinja's own
_ENVIRONMENT.policies["json.dumps_function"] = lambda value, **_: _JSON.encode(value).decode()


def parts(folder: str, names: str) -> tuple[str, ...]:
    return tuple(f"{folder}/{name}" for name in names.split())


@dataclass(frozen=True)
class Layout:
    """A part is a path under ``templates`` with no suffix, and stands for its .js and its .css.
    Each comes after those that it uses while loading."""

    template: str
    parts: tuple[str, ...]
    features: tuple[str, ...] = ()  # parts whose .html, if they have one, ends the page


COMMON = parts("common", "dom format geometry keys labels page viewer drawing list table")
CRACKS = COMMON + parts("cracks", "schedule photographs facts columns drawing defects page")
REPORT = Layout("report/page.html", CRACKS + parts("report", "print report"))
REVIEW = Layout(
    "review/page.html",
    CRACKS + parts("review", "api edits drafts forms tools sync review"),
    parts("review/features", "verdicts notes history choosing width shaping scale survey totals")
    + parts("review/features", "advice defects")
    + parts("review/features", "site picker board joining surfaces elements plans camera"),
)


@cache
def _source(path: Path) -> Markup:
    return Markup(path.read_text(encoding="utf-8").partition("//# sourceMappingURL")[0])


def _having(suffix: str, names: tuple[str, ...]) -> list[str]:
    return [name + suffix for name in names if (TEMPLATES / (name + suffix)).is_file()]


def _sources(suffix: str, layout: Layout) -> list[Markup]:
    own = [TEMPLATES / name for name in _having(suffix, layout.parts + layout.features)]
    return [_source(path) for path in (Path(leaflet.BASE_DIR, f"leaflet{suffix}"), *own)]


def render(layout: Layout, job: dict[str, Any], nonce: str = "", **values: Any) -> str:
    """The page's scripts find ``job`` as ``JOB``. It has a "title" and its "photographs"."""
    return _ENVIRONMENT.get_template(layout.template).render(
        job=job,
        nonce=nonce,
        styles=_sources(".css", layout),
        scripts=_sources(".js", layout),
        parts=_having(".html", layout.features),
        **values,
    )
