"""The review app, used in headless Chromium as an engineer would."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image

from fgos import Job, predict
from fgos.site.schedule import read_schedule

expect = pytest.importorskip("playwright.sync_api").expect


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
    expect(app.locator("#notices")).to_contain_text("1 doubtful piece worth a look")
    app.click("#notices >> text=Look")
    app.click(".choices >> text=Keep")
    app.saved(2)
    assert list(job.mask("a")[[60, 140, 220, 330], 200]) == [True, False, False, True]

    app.keyboard.press("0")
    app.keyboard.press("t")
    app.click_at((110, 220), (490, 220))
    app.keyboard.press("c")
    app.click_at((300, 60))
    app.saved(4)
    assert job.mask("a")[220, 300] and not job.mask("a")[60, 300]
    expect(app.locator("#rows tr")).to_have_count(4)

    app.keyboard.press("o")
    app.click_at((20, 20), (580, 20), (580, 280), (20, 280), (20, 20))
    app.saved(5)
    assert not job.mask("a")[330].any()
    app.keyboard.press("Control+z")
    app.saved(4)
    assert job.mask("a")[330].any()
    app.keyboard.press("y")
    app.saved(5)
    expect(app.locator("#facts")).to_contain_text("1 traced")


def test_scale_width_and_gauge(app, results):
    app.keyboard.press("s")
    app.click_at((100, 280), (500, 280))
    app.keyboard.type("40,0\n")
    app.saved(1)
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
    app.saved(3)
    plane = Job(results)["a"].plane
    assert plane.length_mm([[500, 120], [500, 280]]) == pytest.approx(200, rel=0.02)


def test_verdicts_move_on_and_end_in_an_issued_report(app, results):
    expect(app.locator("#terms")).to_contain_text("non-commercial use only")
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

    expect(app.locator("#readiness")).to_contain_text("non-commercial")
    app.click("#issue")
    expect(app.locator("#outcome .bad")).to_contain_text("inspector")
    app.fill("[name=inspector]", "The inspector")
    app.click("#issue")
    expect(app.locator("#outcome .bad")).not_to_contain_text("inspector")
    expect(app.locator("#outcome .bad")).to_contain_text("non-commercial")
    app.check("[name=non_commercial]")
    app.click("#issue")
    expect(app.locator("#issue")).to_contain_text("Download revision 1")
    with app.expect_download() as download:
        app.click("#issue")
    assert download.value.suggested_filename == "survey-revision-1.pdf"
    assert download.value.path().read_bytes().startswith(b"%PDF")
    with app.expect_download() as download:
        app.click("[data-format=xlsx]")
    assert download.value.suggested_filename == "survey-revision-1.xlsx"
    assert [(result.review, result.note) for result in Job(results).results()] == [
        ("accepted", "<b>a far crack</b>"),
        ("retake", ""),
        ("free of cracks", ""),
    ]


def test_keys_alone_in_one_tab_and_touch_in_another(app, open_app, on_screen, results):
    tablet = open_app(viewport={"width": 820, "height": 1180}, has_touch=True)
    tablet.touchscreen.tap(*on_screen(tablet, 200, 66))

    app.keyboard.press("c")
    for key in ["ArrowUp"] * round(60 * app.evaluate("page.viewer.scale") / 4) + ["Enter"]:
        app.keyboard.press(key)
    app.saved(1)
    tablet.tap("#chosen .danger")
    tablet.saved(2)
    app.saved(2)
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


def test_a_missed_crack_asks_to_be_traced_before_it_takes_a_gauge_reading(app):
    app.keyboard.press("w")
    app.click_at((300, 220))
    expect(app.locator("#task")).to_contain_text("first trace it")
    expect(app.locator("#task input")).to_have_count(0)


def test_a_loop_a_key_and_a_verdict_review_a_photograph(app, on_screen, results):
    app.keyboard.down("Shift")
    app.mouse.move(*on_screen(app, 30, 30))
    app.mouse.down()
    for corner in ((570, 30), (570, 100), (300, 100), (150, 160), (30, 160)):
        app.mouse.move(*on_screen(app, *corner))
    app.mouse.up()
    app.keyboard.up("Shift")
    expect(app.locator("#chosen h3")).to_have_text("Crack S1-1")
    app.keyboard.type("ja")
    expect(app.locator("#done")).to_have_text("1 of 3 reviewed")
    expect(app.locator("#saved")).to_have_text("Saved")
    result = Job(results)["a"]
    assert (result.review, len(result.cracks), len(result.rows("rejected"))) == ("accepted", 1, 2)


def test_a_merged_crack_is_one_row_and_one_thing_to_click_until_it_is_split(app):
    numbers = app.locator("#rows tr.cracks .crack")
    app.keyboard.press("q")
    app.click_at((20, 20), (580, 20), (580, 380), (20, 380), (20, 20))
    expect(app.locator("#many h3")).to_have_text("2 chosen")
    app.click("#many >> text=Merge")
    expect(numbers).to_have_count(1)
    for point in ((500, 60), (200, 140)):
        app.keyboard.press("Escape")
        app.click_at(point)
        expect(app.locator("#chosen")).to_contain_text("Pieces2")
    app.keyboard.press("b")
    expect(numbers).to_have_count(2)


def test_the_shortest_length_and_the_classes_are_set_beside_the_totals(app):
    numbers = app.locator("#rows tr.cracks .crack")
    app.click("#open-totals")
    app.fill("#shortest-px", "400")
    app.keyboard.press("Enter")
    expect(app.locator("#totals-tables")).to_contain_text("shorter than 400 px")
    expect(app.locator("#open-totals")).to_have_text("2 cracks")
    expect(numbers).to_have_count(1)
    app.select_option("#scheme", "any-crack")
    app.keyboard.press("Escape")
    expect(app.locator("#rows .tags").first).not_to_be_empty()
    app.check("#show-short")
    app.click("#rows tr.short")
    app.keyboard.press("k")
    expect(app.locator("#open-totals")).to_have_text("3 cracks")


def test_a_crack_has_one_number_scale_and_fate_in_two_views(tmp_path, network, serve, new_page):
    noise = np.random.default_rng(0).normal(0, 1, (400, 900))
    texture = cv2.GaussianBlur(noise, (0, 0), 2)
    wall = (200 + 20 * texture / texture.std()).clip(140, 255).astype(np.uint8)
    wall[98:104, 100:800] = wall[300:304, 350:550] = 20
    for name, left in (("left", 0), ("right", 300)):
        Image.fromarray(wall[:, left : left + 600]).save(tmp_path / f"{name}.png")
    predict([tmp_path / "left.png", tmp_path / "right.png"], tmp_path / "out", scale=1)
    job = Job(tmp_path / "out")
    job.edit("left", "scale", mm_per_px=0.5)
    app = new_page()
    app.goto(serve(job.out))

    long, short = read_schedule(job).cracks
    assert long.length_mm == pytest.approx(350, rel=0.02)
    expect(app.locator("#rows .crack")).to_have_text([long.label, short.label])
    app.click(f"#rows >> text={long.label}")
    app.click("#chosen >> text=right.png")
    expect(app.locator("#title")).to_have_text("right.png")
    expect(app.locator("#chosen h3")).to_have_text(f"Crack {long.label}")
    expect(app.locator("#chosen")).to_contain_text(f"{long.length_mm:.0f} mm, over all views")
    expect(app.locator("#chosen")).to_contain_text("250 mm, as no. 1")
    app.keyboard.press("x")
    expect(app.locator("#toast")).to_contain_text("1 other view")
    app.keyboard.press("ArrowLeft")
    expect(app.locator("#title")).to_have_text("left.png")
    expect(app.locator("#rows .crack")).to_have_text([short.label])
    expect(app.locator("#open-totals b")).to_have_text("1 crack")
