import shutil

import pytest

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect


@pytest.fixture
def page():
    """A tab with no network, in which a script's error fails the test."""
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=60_000)
    faults = []
    with playwright.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=path).new_page(
            offline=True, reduced_motion="reduce"
        )
        tab.set_default_timeout(120_000)
        for event in ("pageerror", "requestfailed"):
            tab.on(event, lambda fault: faults.append(fault))
        yield tab
    assert not faults


def test_the_page_lists_blinks_and_explains(compared, page):
    page.goto((compared[0] / "changes.html").as_uri())
    expect(page.locator("#rows .tag")).to_have_text(["grown", "new", "no detectable change"])
    expect(page.locator(".alone").first).to_contain_text("<i>lost&")
    page.wait_for_function(
        "[...document.querySelectorAll('#map img')].filter(each => each.naturalWidth).length == 2"
    )

    later = page.locator(".leaflet-later-pane")
    expect(page.locator("#blink")).to_have_attribute("aria-pressed", "false")  # reduced motion
    page.keyboard.press("b")
    expect(later).to_have_css("opacity", "0")
    page.keyboard.press("Space")
    for shown in "101":
        page.wait_for_function(
            "shown => getComputedStyle(map.getPane('later')).opacity == shown", arg=shown
        )

    page.keyboard.press("ArrowDown")
    expect(page.locator("#chosen")).to_contain_text("Crack 1grownLonger.")
    expect(page.locator("#chosen tr", has_text="Smallest detectable")).to_contain_text("mm")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#rows .tag")).to_have_text(["gone"])
    page.fill("#search", "СТЕНА")
    expect(page.locator("#list .name")).to_have_count(1)
