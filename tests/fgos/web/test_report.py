"""The report, opened from its folder in headless Chromium."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from fgos.inspection.pipeline import measure, predict
from fgos.web.report import write_report

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    page = browser.new_page(offline=True)
    faults, page.urls = [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: page.urls.append(request.url))
    page.on("requestfailed", lambda r: "ABORTED" in r.failure or faults.append(r.url))
    yield page
    page.close()
    assert not faults
    assert all(url.startswith("file:") for url in page.urls)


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
        "None detected": ["d.png"],
        "Failed": ["</script><b>.png"],
    }
    expect(page.locator(".licence")).to_contain_text("non-commercial")
    expect(page.locator("#rows td").nth(3)).to_have_text("3.00")
    expect(page.locator("th").nth(3)).to_have_text("Median width (mm)")
    page.locator(".entry").nth(2).click()
    expect(page.locator("#title")).to_have_text(odd)
    expect(page.locator("#rows td").nth(3)).to_have_text("6.00")
    expect(page.locator("th").nth(3)).to_have_text("Median width (px)")
    page.locator(".entry").last.click()
    expect(page.locator("#message")).to_contain_text("not a readable")
    expect(page.locator("#view")).to_be_hidden()
    page.select_option("#rank", "area")
    expect(page.locator("h3").first).to_have_text("By cracked area, in mm²")


def test_overlay_numbers_and_sorting(tmp_path, page):
    mask = np.zeros((200, 300), bool)
    mask[20:22, 10:290] = mask[80:92, 10:150] = mask[150:155, 200:280] = True
    Image.fromarray(mask).save(tmp_path / "a.png")
    page.goto(measure(tmp_path / "a.png", tmp_path / "out").report.as_uri())
    numbers = page.locator("#rows td:first-child")
    expect(numbers).to_have_text(["1", "2", "3"])
    expect(page.locator("#rows tr").first).to_contain_text("2.00 †")
    assert "non-commercial" not in page.inner_text("body")
    for order in (["2", "3", "1"], ["1", "3", "2"]):
        page.click("text=Median width")
        expect(numbers).to_have_text(order)

    page.wait_for_load_state("networkidle")
    with_overlay = page.locator("#view").screenshot()
    page.uncheck("#show-overlay")
    assert page.locator("#view").screenshot() != with_overlay

    page.click("#numbers text:text-is('3')")
    expect(page.locator("#rows [aria-current=true] td").first).to_have_text("3")
    x, y, width, height = map(float, page.get_attribute("#view", "viewBox").split())
    assert 150 < x < 200 and x + width > 280 and 100 < y < 150 < y + height


def test_a_thousand_photographs_load_on_demand(tmp_path, page):
    mask = np.zeros((100, 100), bool)
    mask[::4, ::4] = True
    Image.fromarray(mask).save(tmp_path / "a.png")
    inspection = measure(tmp_path / "a.png", tmp_path / "out")
    (one,) = inspection.results
    copies = [replace(one, image=f"wall-{index}.png", name=str(index)) for index in range(999)]
    for copy in copies:
        shutil.copy(one.path("thumbnail"), copy.path("thumbnail"))
    write_report(inspection.report, [one, *copies])

    page.goto(inspection.report.as_uri())
    expect(page.locator(".entry")).to_have_count(1000)
    expect(page.locator("#rows tr")).to_have_count(300)
    page.click("#more")
    expect(page.locator("#rows tr")).to_have_count(600)
    assert len(page.urls) < 150
    page.fill("#filter", "WALL-99")
    expect(page.locator(".entry:visible")).to_have_count(10)
