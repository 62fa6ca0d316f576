"""Slips in the review app that must neither lose nor misplace a person's work."""

import numpy as np
import pytest
from PIL import Image

from fgos import Job, measure

expect = pytest.importorskip("playwright.sync_api").expect


def test_a_gauge_reading_goes_to_the_crack_that_is_chosen(app, results):
    app.keyboard.press("w")
    app.click_at((200, 61))
    app.fill("#task input", "0.4")
    app.keyboard.press("Enter")
    app.saved(1)
    app.click("#rows >> text=S1-2")
    expect(app.locator("#task")).to_be_hidden()
    app.keyboard.type("g1.5\n")
    app.saved(2)
    assert [row["gauge_width_mm"] for row in Job(results)["a"].rows()] == [0.4, 1.5]


def test_a_double_click_acts_once(app, results):
    rows = app.locator("#rows tr")
    places = [row.bounding_box() for row in rows.all()]
    rows.first.dblclick()
    expect(app.locator("#chosen h3")).to_have_text("Crack S1-1")
    assert [row.bounding_box() for row in rows.all()] == places
    assert places[-1]["y"] + places[-1]["height"] < app.locator("#panel").bounding_box()["y"]
    app.dblclick("#chosen .danger")
    app.dblclick("[data-review=accepted]")
    expect(app.locator("#title")).to_have_text("b.png")
    expect(app.locator("#saved")).to_have_text("Saved")
    a, b, _ = Job(results).results()
    assert (len(a.rows("rejected")), a.review, b.review) == (1, "accepted", "unreviewed")


def test_millimetres_go_with_their_scale_and_history_asks_and_redoes(app, results):
    places = [app.locator(each).first for each in ("#totals", ".entry", "#open-totals", "#head")]
    Job(results).edit("a", "scale", mm_per_px=0.1)
    for place in places:
        expect(place).to_contain_text("mm")
    app.click("#history summary")
    app.click("#edits button")
    app.click("#question >> text=Cancel")
    app.keyboard.press("z")
    assert len(Job(results)["a"].edits) == 1
    app.click("#question-yes")
    for place in places:
        expect(place).not_to_contain_text("mm")
    app.click("#redo")
    app.saved(1)
    app.keyboard.press("z")
    app.saved(0)
    app.reload()
    app.click("#history summary")
    app.click("#undone button")
    app.saved(1)
    assert Job(results)["a"].mm_per_px == 0.1


def test_a_note_is_one_edit_keeps_the_keys_and_is_joined_by_another_tabs(app, open_app, results):
    other = open_app()
    for tab in (other, app):
        tab.click_at((200, 140))
        tab.keyboard.press("n")
    app.keyboard.type("damp")
    app.saved(1)
    Job(results).edit("a", "reject", crack=1)
    app.saved(2)
    app.keyboard.type(" far end\n")
    app.saved(2)
    other.keyboard.type("rust\n")
    other.saved(3)
    result = Job(results)["a"]
    assert [row["note"] for row in result.rows()] == ["damp far end\nrust"]
    assert result.review == "unreviewed"
    app.click_at((200, 330))
    expect(app.locator("#crack-note")).to_have_value("")


def test_text_that_cannot_be_saved_says_so_and_outlasts_moving_on_and_a_reload(app, results):
    app.route("**/edits", lambda route: route.abort())
    app.route(
        "**/api/survey",
        lambda route: route.abort() if route.request.post_data else route.continue_(),
    )
    app.fill("#note", "damp")
    assert app.inner_text("#saved") != "Saved"
    app.click("#next")
    expect(app.locator("#saved")).to_have_text("Not saved")
    app.click("#previous")
    expect(app.locator("#note")).to_have_value("damp")
    app.click("#open-survey")
    app.wait_for_selector("#survey-columns:not([inert])")
    app.fill("[name=remarks]", "Seen in rain")
    app.click("#issue")
    expect(app.locator("#outcome")).to_contain_text("not saved")
    assert not any(url.endswith("survey/revisions") for url in app.urls)

    app.on("dialog", lambda dialog: dialog.accept())
    app.reload()
    expect(app.locator("#note")).to_have_value("damp")
    app.unroute_all()
    app.saved(1)
    app.click("#open-survey")
    expect(app.locator("[name=remarks]")).to_have_value("Seen in rain")
    assert Job(results)["a"].note == "damp"


def test_a_cut_that_misses_and_escape_in_the_search_box_leave_nothing_behind(app):
    app.keyboard.press("c")
    app.click_at((100, 180), (300, 180))
    expect(app.locator("#toast")).to_contain_text("crosses no crack")
    app.saved(0)
    expect(app.locator("#alarm")).to_be_hidden()

    app.fill("#search", "b.")
    expect(app.locator(".entry")).to_have_count(1)
    app.keyboard.press("Escape")
    expect(app.locator(".entry")).to_have_count(3)


def test_a_click_inside_a_wide_crack_is_not_its_neighbours(tmp_path, serve, new_page, on_screen):
    mask = np.zeros((300, 600), bool)
    mask[100:106, 20:400] = mask[70:136, 400:480] = mask[140:143, 380:580] = True
    Image.fromarray(mask).save(tmp_path / "a.png")
    (result,) = measure(tmp_path / "a.png", tmp_path / "out").results
    wide = max(result.cracks, key=lambda crack: crack.area_px)
    app = new_page()
    app.goto(serve(tmp_path / "out"))
    app.wait_for_selector("#rows >> text=S1-2")
    app.uncheck("#show-numbers")
    app.mouse.click(*on_screen(app, 440, 133))
    expect(app.locator("#chosen h3")).to_have_text(f"Crack S1-{wide.crack}")


def test_a_detail_that_is_refused_holds_up_issuing_until_it_is_discarded(app):
    app.click("#open-survey")
    app.wait_for_selector("#survey-columns:not([inert])")
    app.fill("[name=client]", "x" * 300)
    app.click("#issue")
    expect(app.locator("#outcome")).to_contain_text("not saved")
    expect(app.locator("#saved")).to_have_text("Not saved")
    app.click("text=Discard what is not saved")
    expect(app.locator("[name=client]")).to_have_value("")
    expect(app.locator("#saved")).to_have_text("Saved")
