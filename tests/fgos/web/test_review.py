"""The review app, used in headless Chromium as an engineer would."""

import io

import numpy as np
import pytest
from PIL import Image

from fgos import Job

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def app(address, new_page, on_screen):
    page = new_page()
    page.goto(address)
    expect(page.locator("#rows tr")).to_have_count(3)

    def click(*points):
        for point in points:
            page.mouse.click(*on_screen(page, *point))

    page.click_at = click
    return page


def saved(page, edits):
    expect(page.locator("#history li")).to_have_count(edits)
    expect(page.locator("#saved")).to_have_text("Saved")


def red_pixels(page):
    red, green, _ = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"), int).T
    return np.count_nonzero((red > 180) & (green < 70))


def test_rejecting_restoring_cutting_tracing_and_outlining(app, results):
    job = Job(results, read_only=True)
    assert red_pixels(app) > 1000
    app.keyboard.down("h")
    assert red_pixels(app) < 100
    app.keyboard.up("h")

    app.click_at((200, 140))
    app.keyboard.press("x")
    expect(app.locator("#notices")).to_contain_text("1 doubtful piece is long or wide")
    app.click("#notices >> text=Look")
    app.click("text=Keep as a crack")
    saved(app, 2)
    assert list(job.mask("a")[[60, 140, 220, 330], 200]) == [True, False, False, True]

    app.keyboard.press("0")
    app.keyboard.press("t")
    app.click_at((110, 220), (490, 220))
    app.keyboard.press("c")
    app.click_at((300, 60))
    saved(app, 4)
    assert job.mask("a")[220, 300] and not job.mask("a")[60, 300]
    expect(app.locator("#rows tr")).to_have_count(4)

    app.keyboard.press("o")
    app.click_at((20, 20), (580, 20), (580, 280), (20, 280), (20, 20))
    saved(app, 5)
    assert not job.mask("a")[330].any()
    app.keyboard.press("Control+z")
    saved(app, 4)
    assert job.mask("a")[330].any()
    app.keyboard.press("y")
    saved(app, 5)
    expect(app.locator("#facts")).to_contain_text("1 traced")


def test_scale_width_and_gauge(app, results):
    app.keyboard.press("s")
    app.click_at((100, 280), (500, 280))
    app.keyboard.type("40,0\n")
    saved(app, 1)
    expect(app.locator("#facts")).to_contain_text("Two points 40 mm apart")
    assert Job(results)["a"].mm_per_px == pytest.approx(0.1, rel=0.01)

    app.keyboard.press("w")
    app.click_at((200, 63))
    expect(app.locator(".profile")).to_be_visible()
    width, _, uncertainty, unit = app.inner_text(".reading strong").split()
    assert (float(width), unit) == (pytest.approx(0.6, abs=0.06), "mm") and float(uncertainty) > 0
    app.keyboard.press("g")
    app.keyboard.type("0.75\n")
    expect(app.locator(".reading strong")).to_have_text("0.75 mm")
    expect(app.locator("#task")).to_contain_text(f"In the photograph: {width}")
    row = Job(results)["a"].rows()[0]
    assert (row["gauge_width_mm"], round(row["width_median_mm"], 1)) == (0.75, 0.6)

    app.keyboard.press("p")
    app.click_at((100, 100), (500, 120), (500, 280), (100, 300))
    app.keyboard.type("400")
    app.keyboard.press("Tab")
    app.keyboard.type("200\n")
    saved(app, 3)
    plane = Job(results)["a"].plane
    assert plane.length_mm([[500, 120], [500, 280]]) == pytest.approx(200, rel=0.02)


def test_verdicts_move_on_and_end_in_an_issued_report(app, results):
    app.keyboard.press("n")
    app.keyboard.type("<b>a far crack</b>\n")
    app.keyboard.press("a")
    app.keyboard.press("f")
    expect(app.locator("#title")).to_have_text("c.png")
    app.keyboard.press("z")
    expect(app.locator("#title")).to_have_text("b.png")
    expect(app.locator("#done")).to_have_text("1 of 3 reviewed")
    app.keyboard.press("r")
    app.keyboard.press("f")

    expect(app.locator("#readiness")).to_contain_text("Every photograph is reviewed")
    app.click("#issue")
    expect(app.locator("#outcome .bad")).to_contain_text("inspector")
    app.fill("[name=inspector]", "The inspector")
    app.click("#issue")
    with app.expect_download() as download:
        app.click("#revisions >> text=PDF")
    assert download.value.path().read_bytes().startswith(b"%PDF")
    with app.expect_download() as download:
        app.click("[data-format=xlsx]")
    assert download.value.suggested_filename == "survey.xlsx"
    assert [(result.review, result.note) for result in Job(results).results()] == [
        ("accepted", "<b>a far crack</b>"),
        ("retake", ""),
        ("free of cracks", ""),
    ]


def test_keys_alone_in_one_tab_and_touch_in_another(app, address, new_page, on_screen, results):
    tablet = new_page(viewport={"width": 820, "height": 1180}, has_touch=True)
    tablet.goto(address)
    expect(tablet.locator("#rows tr")).to_have_count(3)
    tablet.touchscreen.tap(*on_screen(tablet, 200, 66))

    app.keyboard.press("c")
    for key in ["ArrowUp"] * round(60 * app.evaluate("page.viewer.scale") / 4) + ["Enter"]:
        app.keyboard.press(key)
    saved(app, 1)
    tablet.tap("#chosen .danger")
    saved(tablet, 2)
    saved(app, 2)
    expect(app.locator("#rows tr")).to_have_count(3)
    mask = Job(results).mask("a")
    assert not mask[60].any() and 280 < mask[140].sum() < 300

    tablet.tap("#menu")
    tablet.tap(".entry >> text=c.png")
    tablet.tap("[data-review='free of cracks']")
    expect(app.locator("#done")).to_have_text("1 of 3 reviewed")


def test_an_edit_that_is_not_saved_says_so_and_is_taken_off_the_screen(app):
    app.route("**/edits", lambda route: route.abort())
    app.keyboard.press("a")
    expect(app.locator("#alarm")).to_contain_text("Not saved, in a.png")
    expect(app.locator("#saved")).to_have_text("Not saved")
    expect(app.locator("#done")).to_have_text("0 of 3 reviewed")
    expect(app.locator("#toast")).to_be_hidden()

    app.unroute("**/edits")
    app.keyboard.press("a")
    expect(app.locator("#saved")).to_have_text("Saved")
    expect(app.locator("#alarm")).to_be_visible()  # another photograph's edit does not mend it
    app.click(".entry >> text=a.png")
    app.keyboard.press("a")
    expect(app.locator("#alarm")).to_be_hidden()


def test_a_cracks_note_is_saved_as_typed_and_keeps_the_keys_through_a_redraw(app, results):
    app.click_at((200, 140))
    app.click("#crack-note")
    app.keyboard.type("damp")
    saved(app, 1)
    Job(results).edit("a", "reject", crack=1)
    saved(app, 2)
    app.keyboard.type(" far end\n")
    saved(app, 3)
    result = Job(results)["a"]
    assert [row["note"] for row in result.rows()] == ["damp far end"]
    assert result.review == "unreviewed"
    app.click_at((200, 330))
    expect(app.locator("#crack-note")).to_have_value("")


def test_undo_asks_before_it_takes_back_what_it_cannot_redo(app, results):
    Job(results).edit("a", "gauge", points=[[200, 60]], width_mm=0.4)
    saved(app, 1)
    app.once("dialog", lambda dialog: dialog.dismiss())
    app.keyboard.press("z")
    app.evaluate("page.edits.queue")
    assert len(Job(results)["a"].edits) == 1
    app.once("dialog", lambda dialog: dialog.accept())
    app.keyboard.press("z")
    saved(app, 0)


def test_a_missed_crack_asks_to_be_traced_before_it_takes_a_gauge_reading(app):
    app.keyboard.press("w")
    app.click_at((300, 220))
    expect(app.locator("#task")).to_contain_text("first trace it")
    expect(app.locator("#task input")).to_have_count(0)
