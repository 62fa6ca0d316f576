"""Other defects, priorities and recommendations, in the review app and in report.html."""

import pytest

from fgos import Job
from fgos.review.advice import TypedAdvice, place_advice
from fgos.site.schedule import read_schedule
from fgos.web.content import version

expect = pytest.importorskip("playwright.sync_api").expect

SQUARE = [(100, 180), (200, 180), (200, 280), (100, 280)]
MARKUP = "<img src=x onerror=alert(1)>"


def test_drawing_changing_and_removing_a_defect(app, results, on_screen):
    job = Job(results)
    job.edit("a", "scale", mm_per_px=0.5)
    app.saved(1)
    app.keyboard.press("i")
    app.click("#task >> text=Damp")
    app.click_at(*SQUARE, SQUARE[0])
    expect(app.locator("#defect h3")).to_have_text("Damp S1-D1")
    (defect,) = read_schedule(job).defects
    assert defect.kind == "damp" and defect.area_mm2 == pytest.approx(2500, rel=0.03)
    expect(app.locator("#defect dl")).to_contain_text(f"{defect.area_mm2:,.0f} mm²")

    app.dblclick("#defect >> text=Urgent")
    app.saved(3)
    app.fill("#defect [name=recommendation]", "Clear")
    app.saved(4)
    app.keyboard.type(" the drain\n")
    app.click("text=Change its kind")
    app.fill("#defect input", MARKUP)
    app.keyboard.press("Enter")
    expect(app.locator("#defect h3")).to_have_text(f"{MARKUP} S1-D1")
    app.saved(5)
    expect(app.locator("#undone li")).to_have_count(0)

    app.click("#defect >> text=Redraw")
    app.mouse.move(*on_screen(app, 300, 180))
    app.mouse.down()
    for corner in (500, 180), (500, 280), (300, 280):
        app.mouse.move(*on_screen(app, *corner))
    app.mouse.up()
    app.saved(6)
    (defect,) = read_schedule(job).defects
    assert defect.area_mm2 == pytest.approx(5000, rel=0.03)
    assert (defect.kind, defect.priority) == (MARKUP, "urgent")
    assert defect.recommendation == "Clear the drain"

    app.keyboard.press("Escape")
    app.click("#history summary")
    app.click("#edits li:has-text('Drew damp') button")
    expect(app.locator("#toast")).to_contain_text("later changes first")
    app.click_at((400, 250))
    app.keyboard.press("x")
    app.saved(7)
    assert not read_schedule(job).defects and len(job["a"].cracks) == 2
    expect(app.locator("#edits li").first).to_contain_text(f"Removed {MARKUP}")
    app.keyboard.press("Control+z")
    app.saved(6)
    assert read_schedule(job).defects == [defect]
    expect(app.locator("#open-totals")).to_contain_text("1 defect")


def test_advice_on_a_crack_survives_a_reload_and_is_undone(app, results):
    job = Job(results, read_only=True)
    app.click_at((200, 140))
    app.click("#crack-advice >> text=High")
    app.saved(1)
    app.route("**/edits", lambda route: route.abort())
    app.fill("#crack-advice textarea", "Inject with resin")
    expect(app.locator("#saved")).to_have_text("Not saved")
    app.on("dialog", lambda leaving: leaving.accept())
    app.reload()
    expect(app.locator("#crack-advice textarea")).to_have_value("Inject with resin")
    app.unroute("**/edits")
    app.saved(2)
    expect(app.locator("#rows tr").nth(1)).to_contain_text("high")

    app.click("#crack-advice >> text=High")
    app.saved(3)
    assert job["a"].crack_advice == {"2": {"priority": "", "recommendation": "Inject with resin"}}
    app.keyboard.press("Control+z")
    expect(app.locator("#crack-advice [aria-pressed=true]")).to_have_text("High")
    app.click_at((200, 60))
    expect(app.locator("#crack-advice textarea")).to_have_value("")


def test_no_words_are_lost_to_another_tab(results):
    job = Job(results)

    def save(**fields):
        typed = TypedAdvice(field="recommendation", version=version(job["a"]), **fields)
        kind, fields = place_advice(job["a"], typed)
        return job.edit("a", kind, **fields)

    save(crack=1, text="Seal")
    assert save(crack=1, text="Watch").crack_advice["1"]["recommendation"] == "Seal\nWatch"
    job.edit("a", "reject", crack=2)
    assert save(crack=2, text="Inject").note == "On what was no. 2: Inject"
    assert save(key="removed", text="Patch").note.endswith("\nOn what was a defect: Patch")


def test_the_report_shows_and_prints_defects(results, new_page):
    job = Job(results)
    job.edit("c", "defect", defect="spalling", points=SQUARE, priority="high", note=MARKUP)
    job.edit("a", "advice", points=[[200, 140]], priority="low", recommendation="Watch it")
    job.refresh()
    page = new_page()
    page.goto(f"{(results / 'report.html').as_uri()}#photograph=a&crack=2")
    expect(page.locator("#chosen")).to_contain_text("PriorityLowTo doWatch it")
    page.click("#filters >> text=With other defects")
    expect(page.locator(".defect-label")).to_have_text("Spalling S3-D1")
    page.click("#defects button")
    expect(page.locator("#defect")).to_contain_text(f"10,000 px (no scale)PriorityHighNote{MARKUP}")
    printed = page.locator("#sheets table.defects td")
    expect(printed).to_have_text(["S3-D1", "Spalling", "10,000 px", "high", "", MARKUP])
