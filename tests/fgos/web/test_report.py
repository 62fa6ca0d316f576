"""The report, opened from its folder in headless Chromium."""

import io
import json
import re
from itertools import combinations

import numpy as np
import pytest
from PIL import Image

from fgos import Job, measure, predict
from fgos.site.details import change_details
from fgos.site.schedule import read_schedule

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def page(new_page):
    return new_page(offline=True)


@pytest.fixture
def report(results):
    return (results / "report.html").as_uri()


def rewrite(results, change):
    """Change what the page is told of its job."""
    path = results / "report.html"
    before, job, after = re.split(
        r'(?<=<script id="job" type="application/json">)(.*)(?=</script>)', path.read_text("utf-8")
    )
    job = json.loads(job)
    change(job)
    path.write_text(before + json.dumps(job) + after, "utf-8")


def test_rankings_keep_units_apart_and_names_stay_text(tmp_path, network, photograph, page):
    odd = "<img src=x onerror=alert(1)> #1 50% '\"&amp;?.png"
    for name, length in {"a.png": 120, "b.png": 60, odd: 140, "c.png": 30, "d.png": 0}.items():
        photograph(tmp_path / "in" / name, length)
    (tmp_path / "in/<").mkdir()
    (tmp_path / "in/</script><b>.png").touch()
    (tmp_path / "scales.csv").write_text("image,mm_per_px\na.png,0.1\nb.png,0.5\n")
    predict(tmp_path / "in", tmp_path / "out", mm_per_px=tmp_path / "scales.csv")
    page.goto(((tmp_path / "out").rename(tmp_path / "sent on") / "report.html").as_uri())

    groups = {
        section.locator("h3").inner_text(): section.locator(".name").all_text_contents()
        for section in page.locator("#list section").all()
    }
    assert groups == {
        "By total crack length, in mm": ["b.png", "a.png"],
        "By total crack length, in px (no scale)": [odd, "c.png"],
        "No crack counted": ["d.png"],
        "Failed": ["</script><b>.png"],
    }
    expect(page.locator(".licence")).to_contain_text("non-commercial")
    for entry, unit, width in ((0, "mm", 3), (2, "px", 6)):
        page.locator(".entry").nth(entry).click()
        expect(page.locator("#head .width_median")).to_have_text(f"Median width ({unit})")
        value, uncertainty = map(float, page.inner_text("#rows .width_median").split("±"))
        assert abs(value - width) < uncertainty < width / 3
    expect(page.locator("#title")).to_have_text(odd)
    expect(page.locator("#notices .bad")).to_have_count(0)
    page.locator(".entry").last.click()
    expect(page.locator("#notices")).to_contain_text("script><b>.png")
    expect(page.locator("#map")).to_be_hidden()
    page.select_option("#rank", "area")
    expect(page.locator("#list h3").first).to_have_text("By cracked area, in mm²")
    page.click("#filters >> text=No crack counted")
    expect(page.locator(".name")).to_have_text(["d.png"])
    expect(page.locator("#title")).to_have_text("d.png")


def test_sorting_keys_on_a_row_and_the_address(report, page):
    page.goto(report)
    numbers = page.locator("#rows .crack")
    expect(numbers).to_have_text(["S1-1", "S1-2", "3?"])
    for order in (["S1-1", "S1-2", "3?"], ["S1-2", "S1-1", "3?"]):
        page.click("#head >> text=Median width")
        expect(numbers).to_have_text(order)
    page.locator("#rows tr").first.press("Enter")
    expect(page.locator("#chosen h3")).to_have_text("Crack S1-2")
    cancelled = """key => !document.activeElement.dispatchEvent(
        new KeyboardEvent("keydown", { key, ctrlKey: true, bubbles: true, cancelable: true }))"""
    assert not any(page.evaluate(cancelled, key) for key in "fcrl")

    page.keyboard.press("l")
    page.select_option("#rank", "area")
    page.click("#zoom-level")
    page.wait_for_url(re.compile(r"view=[^&]*_0\.00"))
    page.click("#next")
    expect(page.locator("#title")).to_have_text("b.png")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(page.locator("#title")).to_have_text("a.png")
        expect(page.locator("#chosen h3")).to_have_text("Crack S1-2")
        expect(page.locator("#zoom-level")).to_have_text("100%")
        expect(page.locator("#rank")).to_have_value("area")
        expect(page.locator("#show-numbers")).not_to_be_checked()
        expect(page.locator("#map .number")).to_have_count(0)
        expect(numbers).to_have_text(["S1-2", "S1-1", "3?"])


def test_it_says_what_is_doubtful_and_what_a_person_did(results, report, page):
    job = Job(results)
    job.edit("a", "reject", crack=2)
    job.edit("a", "scale", points=[[0, 0], [500, 0]], length_mm=50)
    job.edit("a", "gauge", points=[[200, 60]], width_mm=0.7)
    job.edit("a", "note", text="<i>damp</i>")
    job.refresh()
    page.goto(report)
    for text in ("1 rejected", "Two points 50 mm apart", "<i>damp</i>", "2nd opinionUsed"):
        expect(page.locator("#facts")).to_contain_text(text)
    expect(page.locator("#rows tr").first).to_contain_text("gauge 0.7 mm")
    expect(page.locator("#notices .notice")).to_have_count(1)
    page.click("#notices >> text=Look")
    expect(page.locator("#chosen h3")).to_have_text("Doubtful piece 3")
    page.check("#show-rejected")
    expect(page.locator("#rows .crack")).to_have_text(["S1-1", "3?", "2"])


def test_printing_a_phone_and_missing_files(results, report, page):
    page.goto(report)
    expect(page.locator(".sheet td.crack")).to_have_count(6)
    pdf = page.pdf()
    sizes = re.findall(rb"/Width 600\s*/Height 400[^>]*DCTDecode", pdf)
    assert len(sizes) == 3

    (results / "report/previews/a.jpg").unlink()
    (results / "report/details/b.js").unlink()
    long = "north elevation/" + "a_very_long_name_" * 5 + ".png"
    rewrite(results, lambda job: job["photographs"][0].update(image=long))
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{report}?again#photograph=a")
    expect(page.locator("#notices")).to_contain_text("report/previews/a.jpg is missing")
    expect(page.locator("#rows tr")).to_have_count(3)
    cut_off = """[...document.querySelectorAll("html, #top, .name, #heading, #table, #side")]
        .filter((node) => node.scrollWidth > node.clientWidth + 1).map((node) => node.outerHTML)"""
    assert not page.evaluate(cut_off)
    page.click(".entry >> text=b.png")
    expect(page.locator("#notices")).to_contain_text("report/details/b.js is missing")


def test_the_wheel_zooms_to_a_large_photographs_own_pixels(tmp_path, network, new_page, on_screen):
    pixels = np.full((300, 4200), 220, np.uint8)
    pixels[:, 3000:3040:2] = 150  # too fine for the preview to hold
    Image.fromarray(pixels).save(tmp_path / "a.png")
    page = new_page(offline=True, reduced_motion="no-preference")
    page.goto(predict(tmp_path / "a.png", tmp_path / "out", scale=1).report.as_uri())
    x, y = on_screen(page, 3020, 150)
    page.mouse.move(x, y)
    for _ in range(9):
        page.mouse.wheel(0, -220)
    expect(page.locator("#zoom-level")).to_have_text("3200%")
    page.wait_for_selector(".leaflet-tile-loaded img[src*='/0-2-0.jpg']", state="attached")
    shot = page.screenshot(clip={"x": x - 64, "y": y, "width": 128, "height": 1})
    grey = np.asarray(Image.open(io.BytesIO(shot)).convert("L"))
    assert grey.min() < 160 and grey.max() > 210


def test_a_thousand_photographs_load_on_demand_and_numbers_keep_apart(tmp_path, page):
    mask = np.zeros((400, 400), bool)
    mask[100:200:4, 100:200:4] = True
    Image.fromarray(mask).save(tmp_path / "a.png")
    inspection = measure(tmp_path / "a.png", tmp_path / "out")

    def multiply(job):
        (one,) = job["photographs"]
        for index in range(999):
            urls = one["urls"] | {"thumbnail": f"{one['urls']['thumbnail']}?{index}"}
            copy = {"image": f"wall-{index}.png", "name": str(index), "urls": urls}
            job["photographs"].append(one | copy)

    rewrite(tmp_path / "out", multiply)
    page.goto(inspection.report.as_uri())
    expect(page.locator(".entry")).to_have_count(1000)
    expect(page.locator("#rows tr")).to_have_count(300)
    expect(page.locator("#rows tr").first).to_contain_text("†")
    assert "non-commercial" not in page.inner_text("body")
    boxes = page.locator("#map .number").evaluate_all(
        "all => all.map(n => n.getBoundingClientRect())"
    )
    assert len(boxes) > 10
    for a, b in combinations(boxes, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert across <= 0 or abs(a["top"] - b["top"]) >= a["height"]
    page.click("#more")
    expect(page.locator("#rows tr")).to_have_count(600)
    assert len(page.urls) < 150
    page.fill("#search", "WALL-99")
    expect(page.locator(".entry")).to_have_count(10)


def test_totals_and_ranks_follow_the_schedule_and_print_keeps_what_was_written(
    tmp_path, network, photograph, page
):
    lengths = {"pierA/a": 100, "pierA/b": 120, "pierB/c": 60, "pierB/d": 140}
    for name, length in lengths.items():
        photograph(tmp_path / f"in/{name}.png", length)
    inspection = predict(tmp_path / "in", tmp_path / "out", mm_per_px=0.1)
    job = Job(tmp_path / "out")
    a, _, c, d = (result.name for result in inspection.results)
    job.edit(c, "gauge", points=[[40, 22]], width_mm=2.5)
    job.edit(d, "status", status="retake")
    job.edit(a, "note", crack=1, text="<i>rust</i> at its end")
    job.edit(a, "exclude", points=[[10, 60], [90, 60], [90, 90]])
    scheme = change_details(job, classes="bre-251").scheme
    job.refresh()
    schedule = read_schedule(job, scheme)

    page.goto(f"{inspection.report.as_uri()}#rank=width_p95")
    expect(page.locator("#counts")).to_contain_text("3 with cracks, 1 to be retaken")
    expect(page.locator("#open-totals")).to_have_text(f"3 cracks{schedule.total().amount:.1f} mm")
    expect(page.locator("#title")).to_have_text("pierB/c.png")
    expect(page.locator("#totals")).to_contain_text("2.5 mmwidest, by gauge")
    expect(page.locator("#rows .crack")).to_have_text(schedule.crack_at(c, 1).label)
    expect(page.locator("#rows")).to_contain_text("Category 2")
    expect(page.locator("#list section").last).to_contain_text("To be retakenpierB/d.png")
    page.click("#open-totals")
    pier_a, pier_b, whole = page.locator("#job-totals tbody").all_inner_texts()
    assert pier_a.split()[:4] == ["pierA", "Category", "1", "2"]
    assert pier_b.split()[:4] == ["pierB", "Category", "2", "1"]
    assert whole.split()[-4:] == ["All", "3", f"{schedule.total().amount:.1f}", "mm"]
    expect(page.locator("#sheets .typed")).to_have_text("<i>rust</i> at its end")
    expect(page.locator("#sheets .left-out")).to_have_count(1)
