import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_page_says_what_the_stored_runs_do():
    tool = runpy.run_path(str(ROOT / "tools" / "write_results.py"))
    page = (ROOT / "docs" / "results.md").read_text(encoding="utf-8")
    tables = tool["Tables"](ROOT / "results")
    assert "84.25/85.52" in page
    assert tool["fill"](page.replace("84.25/85.52", "99"), tables) == page
