"""Surfaces, elements, plans and a fixed camera, used in headless Chromium."""

import io
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from fgos import Job, measure
from fgos.site.plans import read_plans
from fgos.site.schedule import read_schedule

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<img src=x onerror=alert(1)>"
SHIFT_PX = 200


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """Views a and b overlap on one crack. c and the smaller d are of other walls."""
    root, rng = tmp_path_factory.mktemp("site"), np.random.default_rng(0)
    grain = sum(cv2.resize(rng.normal(0, 9, (900 // n, 600 // n)), (600, 900)) for n in (3, 7, 16))
    x = np.arange(40, 560, 10)
    mask = np.zeros((900, 600), np.uint8)
    cv2.polylines(mask, [np.int32(np.column_stack([x, 150 + 40 * np.sin(x / 60)]))], False, 255, 6)
    grey = np.uint8(np.where(mask, 40, 165 + grain))
    views = {
        "pier/a": np.s_[:300, :400],
        "pier/b": np.s_[:300, SHIFT_PX:],
        "deck/c": np.s_[300:600, :400],
        "deck/d": np.s_[600:800, :300],
    }
    for name, part in views.items():
        for folder, pixels in (("photos", grey), ("masks", mask)):
            path = root / folder / f"{name}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels[part]).save(path)
    measure(root / "masks", root / "out", photos=root / "photos")
    return root


@pytest.fixture
def job(measured, tmp_path):
    shutil.copytree(measured, tmp_path, dirs_exist_ok=True)
    return Job(tmp_path / "out")


@pytest.fixture
def names(job):
    return {result.image[-5]: result.name for result in job.results()}


@pytest.fixture
def tab(job, names, serve, new_page):
    """The app at view a, which has a scale."""
    job.edit(names["a"], "scale", mm_per_px=0.5)
    page = new_page()
    page.goto(f"{serve(job.out)}#photograph={names['a']}")
    expect(page.locator("#open-totals")).to_contain_text("1 crack")
    return page


def spot(tab, board, x, y, width):
    """The place in the window of a pixel of a board's picture, which is ``width`` px wide."""
    box = tab.locator(f"{board} .leaflet-image-layer").bounding_box()
    scale = box["width"] / width
    return box["x"] + (x + 0.5) * scale, box["y"] + (y + 0.5) * scale


def tick(tab, image):
    tab.click(f"#site .pick:visible >> text={image}")


def test_splitting_joining_and_taking_both_back(tab, job):
    outcome, totals = tab.locator("#site-outcome"), tab.locator("#open-totals")
    whole = read_schedule(job).total().amount
    tab.click("text=Crack map")
    expect(tab.locator("#surfaces .name")).to_have_text(["pier/a.png", "pier/b.png"])
    expect(tab.locator("#surfaces .number")).to_have_text("S3-1")
    expect(tab.locator("#surfaces .pane .ruler")).to_contain_text("mm")
    expect(tab.locator("#split")).to_be_disabled()

    tick(tab, "pier/b.png")
    tab.dblclick("#split")
    expect(totals).to_contain_text("2 cracks")
    expect(tab.locator("#decisions li")).to_have_count(1)

    tab.click("#start-join")
    left, right = (f"#joiner .side:nth-child({n})" for n in (1, 2))
    expect(tab.locator(f"{right} option:checked")).to_contain_text("pier/b.png")

    def mark(first, second):
        tab.mouse.dblclick(*spot(tab, left, *first, 400))
        expect(tab.locator("#join")).to_be_disabled()
        tab.mouse.click(*spot(tab, right, *second, 400))

    for x, y in (230, 60), (370, 260):
        mark((x, y), (x - SHIFT_PX, y))
    mark((380, 60), (10, 250))
    tab.click("#join")
    expect(outcome).to_contain_text("No flat surface fits these points")
    tab.dblclick("text=Take back a point")
    tab.dblclick("#join")
    expect(tab.locator("#decisions li")).to_have_count(2)
    expect(totals).to_contain_text("1 crack")
    assert read_schedule(job).total().amount == pytest.approx(whole, rel=0.02)

    tab.click("#decisions li:has-text('Joined') button")
    tab.click("#question-yes")
    expect(totals).to_contain_text("2 cracks")
    tab.click("#decisions li:has-text('Split off') button")
    expect(tab.locator("#decisions li")).to_have_count(0)
    expect(totals).to_contain_text("1 crack")

    tab.click("#surfaces .number")
    expect(tab.locator("#site")).to_be_hidden()
    expect(tab.locator("#chosen h3")).to_have_text("Crack S3-1")


def test_a_crack_has_one_advice_in_all_its_views(tab, job, names):
    tab.click("#rows tr")
    tab.click("#crack-advice >> text=Urgent")
    expect(tab.locator("#rows")).to_contain_text("urgent")
    tab.click("#chosen >> text=pier/b.png")
    expect(tab.locator("#title")).to_have_text("pier/b.png")
    tab.click("#crack-advice >> text=Low")
    expect(tab.locator("#rows")).to_contain_text("low")
    assert read_schedule(job).cracks[0].priority == "low"


def test_changing_elements(tab, job):
    outcome = tab.locator("#site-outcome")
    tab.keyboard.press("3")
    expect(tab.locator("#element-list bdi")).to_have_text(["deck", "pier"])
    expect(tab.locator("#elements [aria-checked=true]")).to_contain_text("pier/a.png")
    tab.click("#elements .pick >> text=deck/c.png")
    tab.click("#elements .pick >> text=deck/d.png", modifiers=["Shift"])
    tab.fill("#element", MARKUP)
    tab.keyboard.press("Enter")
    expect(outcome).to_contain_text(f"Put 3 photographs in {MARKUP}")
    expect(tab.locator("#facts")).to_contain_text(MARKUP)
    assert read_schedule(job).elements == [MARKUP, "pier"]

    tab.click("#element-list button:has-text('3 photographs')")
    tab.fill("#elements [type=search]", "deck/")
    expect(tab.locator("#set-element")).to_have_text("Put 2 photographs in it")
    tab.click("#element-list button:has-text('3 photographs')")
    tab.click("text=By their folders")
    expect(tab.locator("#element-list bdi")).to_have_text(["deck", "pier"])
    tab.click("#site-outcome >> text=Undo")
    expect(outcome).to_contain_text("as they were")
    assert read_schedule(job).elements == [MARKUP, "pier"]


def upload(tab, name, content):
    tab.set_input_files("#plan-file", {"name": name, "mimeType": "", "buffer": content})


def sheet(kind, **options):
    Image.new("RGB", (400, 200), "white").save(packed := io.BytesIO(), kind, **options)
    return packed.getvalue()


def test_pinning_photographs_on_a_plan(tab, job, names):
    outcome = tab.locator("#site-outcome")
    tab.click("#site-links >> text=Plan")
    upload(tab, "notes.png", b"These are words.")
    expect(outcome).to_contain_text("notes.png")
    expect(outcome.locator(".bad")).to_be_visible()
    upload(tab, "North.png", sheet("PNG"))
    expect(tab.locator("#plans .hint")).to_contain_text("pier/a.png")
    tab.mouse.dblclick(*spot(tab, "#plans", 100, 120, 400))
    expect(outcome).to_contain_text("Pinned pier/a.png")
    tab.mouse.click(*spot(tab, "#plans", 300, 100, 400))
    expect(outcome).to_contain_text("Pinned pier/b.png")

    def pins():
        (plan,) = read_plans(job, pictures=False)
        return [value for pin in plan.pins for value in (pin.x_px, pin.y_px)]

    assert pins() == pytest.approx([100, 120, 300, 100], abs=1.5)
    tab.click("[aria-label='Take off pier/a.png']")
    expect(outcome).to_contain_text("Took off")
    assert len(pins()) == 2
    tab.click("#site-outcome >> text=Undo")
    expect(outcome).to_contain_text("Pinned pier/a.png")
    assert len(pins()) == 4

    tab.click("#plans >> text=Rename")
    tab.keyboard.type(f"{MARKUP}\n")
    expect(tab.locator("#plan-choice option")).to_have_text(MARKUP)
    tab.click(".pin[aria-label='Open pier/b.png']")
    expect(tab.locator("#site")).to_be_hidden()
    expect(tab.locator("#title")).to_have_text("pier/b.png")

    tab.click("#open-site")
    tab.click("#plans >> text=Remove")
    expect(tab.locator("#question")).to_contain_text("its 2 pins")
    tab.click("#question-yes")
    expect(outcome).to_contain_text("Removed")
    assert not read_plans(job)


def test_a_page_of_a_pdf_is_a_plan_but_a_huge_picture_is_not(tab, job, monkeypatch):
    tab.keyboard.press("4")
    with monkeypatch.context() as patch:
        patch.setenv("FGOS_MAX_MEGAPIXELS", "0.01")
        upload(tab, "Scan.png", sheet("PNG"))
        expect(tab.locator("#site-outcome")).to_have_text(
            "Scan.png has too many pixels. Save it as a smaller picture."
        )
    strip = Image.new("RGB", (1000, 20), "white")
    upload(tab, "Drawings.pdf", sheet("PDF", save_all=True, append_images=[strip]))
    tab.keyboard.type("3\n")
    expect(tab.locator("#site-outcome")).to_contain_text("Drawings.pdf has no page 3")
    tab.fill("#plan-question input", "2")
    tab.dblclick("#plan-question .primary")
    expect(tab.locator("#plan-choice option")).to_have_text(["Drawings, page 2"])
    (plan,) = read_plans(job, pictures=False)
    assert plan.size[1] / plan.size[0] == pytest.approx(50, rel=0.02)


def test_a_fixed_camera_says_what_it_skipped(tab, job, names):
    outcome, corners = tab.locator("#site-outcome"), [[10, 10], [390, 10], [390, 290], [10, 290]]
    job.edit(names["a"], "outline", points=corners)
    job.edit(names["c"], "scale", mm_per_px=2)
    job.edit(names["b"], "status", status="accepted")
    expect(tab.locator("#edits li")).to_have_count(2)
    tab.click("text=Apply to many")
    tab.click("#camera >> text=All")
    expect(tab.locator("#camera .picks")).to_contain_text("2 mm/px")
    tab.dblclick("#apply")
    expect(tab.locator("#question")).to_contain_text("replaces the scale that 1 photograph had")
    tab.dblclick("#question-yes")
    expect(outcome).to_contain_text("The scale was given to 2 photographs. Skipped 1:deck/d.png")
    expect(outcome).to_contain_text("The outline was given to 1 photograph. Skipped 2:")
    expect(outcome).to_contain_text("pier/b.png: It has been signed off")
    given = job[names["c"]]
    assert (given.mm_per_px, given.outline, len(given.edits)) == (0.5, corners, 3)
    expect(tab.locator("#camera .picks")).not_to_contain_text("2 mm/px")

    tab.click("text=Undo all of it")
    expect(outcome).to_contain_text("as they were")
    assert [len(job[names[each]].edits) for each in "abcd"] == [2, 1, 1, 0]
