import shutil
from itertools import combinations

import pypdfium2
import pytest

from fgos.change import compare_visits
from fgos.measurement.rounding import format_width

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

EARLIER, LATER = ".leaflet-preview-pane", ".leaflet-later-pane"


def opened(new_page, folder, **options):
    tab = new_page(**options)
    tab.goto((folder / "changes.html").as_uri())
    tab.wait_for_selector("#rows tr")
    return tab


@pytest.fixture(scope="module")
def crowded(wall, make_visit, tmp_path_factory):
    """The folder for a wall with 36 new cracks, side by side."""

    def scratch(grey, mask):
        for x in range(25, 380, 32):
            for y in (30, 125, 220):
                grey[y : y + 50, x : x + 2], mask[y : y + 50, x - 1 : x + 3] = 45, 1

    before = make_visit({"a": wall().photograph([])})
    after = make_visit({"a": wall().photograph([], paint=scratch)})
    found = compare_visits(before, after, tmp_path_factory.mktemp("crowded"))
    assert len(found.changes) == 36
    return found.page.parent


def test_the_page_lists_blinks_and_explains(compared, new_page):
    tab = opened(new_page, compared[0])
    expect(tab.locator("#rows .tag")).to_have_text(["grown", "new", "no detectable change"])
    expect(tab.locator("#list section").last).to_contain_text("<i>lost&")
    tab.wait_for_function(
        "[...document.querySelectorAll('#map img')].filter(each => each.naturalWidth).length == 2"
    )

    expect(tab.locator("#blink")).to_have_attribute("aria-pressed", "false")  # reduced motion
    tab.keyboard.press("b")
    expect(tab.locator(LATER)).to_have_css("opacity", "0")
    tab.keyboard.press("Space")
    for shown in "101":
        tab.wait_for_function(
            "([pane, shown]) => getComputedStyle(document.querySelector(pane)).opacity == shown",
            arg=[LATER, shown],
        )

    tab.keyboard.press("ArrowDown")
    expect(tab.locator("#chosen")).to_contain_text("S2-1 grownLonger.")
    expect(tab.locator("#chosen tr", has_text="Smallest detectable")).to_contain_text("mm")
    tab.keyboard.press("ArrowRight")
    expect(tab.locator("#rows .tag")).to_have_text(["gone"])
    tab.fill("#search", "СТЕНА")
    expect(tab.locator("#list .name")).to_have_count(1)
    tab.keyboard.press("Enter")
    expect(tab.locator("#notices")).to_contain_text("No photograph of the other visit")


def test_widths_are_rounded_as_in_the_documents(compared, new_page, table):
    row = next(row for row in table(compared[0] / "changes.csv") if row["change"] == "grown")
    tab = opened(new_page, compared[0])
    tab.keyboard.press("ArrowDown")
    for title, column in (("Before", "before"), ("Smallest detectable", "detectable")):
        cell = tab.locator("#chosen tr", has_text=title).locator("td").last
        expect(cell).to_have_text(format_width(float(row[f"width_{column}_mm"]), unit="mm"))


def test_it_keeps_its_place_on_reload(compared, new_page):
    tab = opened(new_page, compared[0])
    tab.keyboard.press("ArrowRight")
    expect(tab.locator("#rows .tag")).to_have_text(["gone"])
    for key in ("ArrowDown", "b", "+"):
        tab.keyboard.press(key)
    tab.wait_for_function(
        "location.hash.includes(page.viewer.map.getZoom().toFixed(2)) && !page.viewer.glide"
    )
    zoom = tab.inner_text("#zoom-level")
    tab.reload()
    expect(tab.locator("#chosen h3")).to_have_text("S3-1 gone")
    expect(tab.locator("#before")).to_have_attribute("aria-pressed", "true")
    assert int(tab.inner_text("#zoom-level")[:-1]) == pytest.approx(int(zoom[:-1]), rel=0.01)


def test_a_missing_picture_is_named_and_the_other_does_not_stand_in(compared, new_page, tmp_path):
    out = shutil.copytree(compared[0], tmp_path / "out")
    (out / "pairs/1-after.jpg").unlink()
    (out / "pairs/2-cracks.js").unlink()
    tab = opened(new_page, out)
    expect(tab.locator("#lacking")).to_have_text(
        "The later picture, pairs/1-after.jpg, is missing."
    )
    expect(tab.locator(EARLIER)).to_have_css("opacity", "0")
    tab.keyboard.press("b")
    expect(tab.locator("#lacking")).to_be_hidden()
    expect(tab.locator(EARLIER)).to_have_css("opacity", "1")
    tab.keyboard.press("ArrowRight")
    expect(tab.locator("#notices")).to_contain_text("pairs/2-cracks.js is missing")


@pytest.mark.parametrize("width", [1400, 900, 400])
def test_numbers_lie_apart_and_the_last_rows_card_is_in_sight(crowded, new_page, width):
    tab = opened(new_page, crowded, viewport={"width": width, "height": 700})
    boxes = tab.eval_on_selector_all(
        ".number", "all => all.map(n => n.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) > 5
    for a, b in combinations(boxes, 2):
        beside = a["right"] <= b["left"] or b["right"] <= a["left"]
        assert beside or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]
    tab.locator("#rows tr").last.click()
    expect(tab.locator("#chosen h3")).to_be_in_viewport(ratio=1)


def test_it_prints_every_row_and_both_pictures(crowded, new_page):
    tab = opened(new_page, crowded)
    tab.wait_for_selector("#sheets text", state="attached")
    sheets = pypdfium2.PdfDocument(tab.pdf())
    words = " ".join(sheet.get_textpage().get_text_range() for sheet in sheets).split()
    assert {f"S1-{number}" for number in range(1, 37)} <= set(words)
    assert words.count("new") == 37
    picture = pypdfium2.raw.FPDF_PAGEOBJ_IMAGE
    assert sum(len(list(sheet.get_objects([picture]))) for sheet in sheets) == 2
