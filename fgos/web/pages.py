"""The two pages, each one file with its styles and scripts inside."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from xstatic.pkg import leaflet

from ..job.results import Result
from ..measurement.crack import RESOLUTION_LIMIT_PX, WIDTH_FLAGS

TEMPLATES = Path(__file__).with_name("templates")
# The scripts share one scope, so each comes after those that it uses while loading.
COMMON = ("dom", "format", "keys", "labels", "viewer", "drawing", "list", "table", "facts", "page")
SCRIPTS = {
    "report": ("print", "report"),
    "review": ("api", "edits", "tools", "cards", "measuring", "note", "survey", "review"),
}
_ENVIRONMENT = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@cache
def _source(path: Path) -> Markup:
    return Markup(path.read_text(encoding="utf-8").partition("//# sourceMappingURL")[0])


def _terms(results: list[Result]) -> list[str]:
    used = {(r.settings["weights"], r.settings.get("licence")) for r in results if predicted(r)}
    return sorted(
        f"The weights ({weights}) are for non-commercial use only."
        if licence == "non-commercial"
        else f"Terms of the weights ({weights}): {licence or 'not stated'}"
        for weights, licence in used
    )


def predicted(result: Result) -> bool:
    return "weights" in result.settings


def render(
    page: str, results: list[Result], job: dict[str, Any], nonce: str = "", **values: Any
) -> str:
    """The "report" or "review" page. Its scripts find ``job`` as ``JOB``."""
    library, common, own = Path(leaflet.BASE_DIR), TEMPLATES / "common", TEMPLATES / page
    styles = [library / "leaflet.css", common / "page.css", common / "viewer.css"]
    scripts = [library / "leaflet.js", *(common / f"{name}.js" for name in COMMON)]
    shared = {
        "resolution_limit": RESOLUTION_LIMIT_PX,
        "width_flags": WIDTH_FLAGS,
        "terms": _terms(results),
    }
    return _ENVIRONMENT.get_template(f"{page}/page.html").render(
        job=job | shared,
        nonce=nonce,
        styles=map(_source, [*styles, own / f"{page}.css"]),
        scripts=map(_source, [*scripts, *(own / f"{name}.js" for name in SCRIPTS[page])]),
        **values,
    )
