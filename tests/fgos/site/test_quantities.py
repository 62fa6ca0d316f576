import io

import numpy as np
import pytest
from PIL import Image

from fgos import Job
from fgos.errors import FGOSError
from fgos.measurement.homography import project
from fgos.pipeline import predict
from fgos.site import plans
from fgos.site.advice import advise
from fgos.site.elements import set_element
from fgos.site.fixed_camera import apply_to_many
from fgos.site.schedule import read_schedule

SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def test_a_defect_drawn_in_two_views_counts_once(job, wall):
    job.edit("a", "scale", mm_per_px=0.5)
    a, b = wall().matrix(60, 150, 800), wall().matrix(520, 100, 760, 0.08)
    job.edit("a", "defect", defect="spalling", points=project(a, SQUARE * 200 + (600, 200)))
    assert read_schedule(job).defects[0].area_mm2 == pytest.approx(50 * 50, rel=0.002)
    job.edit("b", "defect", defect="Spalling", points=project(b, SQUARE * 200 + (700, 200)))
    job.edit("b", "defect", defect="damp", points=project(b, SQUARE * 80 + (700, 200)), note="wet")
    spall, damp = read_schedule(job).defects
    assert (spall.label, len(spall.drawings), damp.note) == ("S1-D1", 2, "wet")
    totals = {total.label: total.amount for total in read_schedule(job).by_kind()}
    assert totals == pytest.approx({"damp": 20 * 20, "spalling": 75 * 50}, rel=0.05)

    advise(job, spall, "urgent", "Break out and patch")
    job.edit("b", "defect", key=damp.drawings[0].key, points=[])
    (spall,) = read_schedule(Job(job.out)).defects
    assert (spall.priority, spall.recommendation) == ("urgent", "Break out and patch")


def test_a_drawing_that_crosses_itself_has_the_area_that_it_encloses(job):
    job.edit("a", "scale", mm_per_px=0.5)
    job.edit("a", "defect", defect="damp", points=[[0, 0], [100, 100], [100, 0], [0, 100]])
    assert read_schedule(job).defects[0].area_mm2 == pytest.approx(1250, rel=0.02)


@pytest.mark.parametrize(
    "fields", [{"defect": " "}, {"priority": "soon"}, {"key": "x"}, {"points": []}, {"area": 1}]
)
def test_a_bad_defect_is_refused(job, fields):
    with pytest.raises(FGOSError):
        job.edit("a", "defect", **{"defect": "damp", "points": SQUARE * 50} | fields)
    assert job["a"].edits == []


def test_advice_notes_and_readings_of_any_view_belong_to_the_crack(job):
    crack = job["close"].cracks[0]
    point = [[crack.x_px, crack.y_px]]
    job.edit("close", "advice", points=point, priority="high", recommendation="Inject")
    job.edit("close", "gauge", points=point, width_mm=2.5)
    job.edit("c", "note", text="Leaks", crack=1)
    crack = read_schedule(job).crack_at("a", 1)
    assert (crack.priority, crack.note, crack.gauge_width_mm) == ("high", "Leaks", 2.5)
    advise(job, crack, "low", "Watch")
    crack = read_schedule(job).crack_at("b", 1)
    assert (crack.priority, crack.recommendation) == ("low", "Watch")


def test_folders_given_one_by_one_are_elements_that_a_person_can_change(
    tmp_path, photograph, network
):
    folders = [photograph(tmp_path / f"pier{n}/{n}.png", 10 * n).parent for n in (10, 9)]
    predict(folders, tmp_path / "out")
    job = Job(tmp_path / "out")
    assert read_schedule(job).elements == ["pier9", "pier10"]
    set_element(job, ["9"], " East  pier ")
    assert {crack.element for crack in read_schedule(job).cracks} == {"East pier", "pier10"}
    set_element(job, ["9"], None)
    assert read_schedule(job).elements == ["pier9", "pier10"]


def test_a_fixed_cameras_plane_and_outline_go_to_many(tmp_path, photograph, network):
    for length in (60, 80, 100):
        photograph(tmp_path / f"in/{length}.png", length)
    photograph(tmp_path / "in/small.png", convert=lambda image: image.crop((0, 0, 150, 90)))
    predict(tmp_path / "in", tmp_path / "out")
    job, names = Job(tmp_path / "out"), ["60", "80", "100", "small"]
    job.edit("60", "scale", points=SQUARE * 80, width_mm=40, height_mm=40)
    job.edit("60", "outline", points=SQUARE * 50)
    job.edit("100", "status", status="accepted")
    assert list(apply_to_many(job, "60", "scale", names).edits) == ["80", "100"]
    assert job["80"].plane == job["60"].plane
    applied = apply_to_many(job, "60", "outline", names)
    assert (list(applied.edits), list(applied.skipped)) == (["80"], ["100", "small"])
    assert job["80"].totals["length_mm"] == pytest.approx(20, abs=1)


def test_a_pdf_page_or_a_picture_is_a_plan_with_pins(job):
    pages, pdf, png = (
        [Image.new("RGB", (300, 200), c) for c in ("red", "blue")],
        io.BytesIO(),
        io.BytesIO(),
    )
    pages[0].save(pdf, "PDF", save_all=True, append_images=pages[1:])
    pages[0].save(png, "PNG")
    drawing = plans.add_plan(job, pdf.getvalue(), "East elevation", page=2)
    sketch = plans.add_plan(job, png.getvalue(), "Sketch")
    plans.pin(job, drawing, "a", [400, 3000])
    first, second = plans.read_plans(Job(job.out))
    assert Image.open(io.BytesIO(first.picture)).getpixel((50, 50))[2] > 240
    assert (first.pins, second.size) == ([plans.Pin("a", "a.png", 400, 3000)], (200, 300))

    for content, page, words in [
        (pdf.getvalue(), 3, "no page 3"),
        (pdf.getvalue()[:200], 1, "damaged PDF"),
        (b"text", 1, "^Bad "),
    ]:
        with pytest.raises(FGOSError, match=words):
            plans.add_plan(job, content, "Bad", page)
    with pytest.raises(FGOSError, match="outside"):
        plans.pin(job, sketch, "a", [400, 3000])
    plans.remove_plan(job, drawing)
    assert [plan.title for plan in plans.read_plans(job)] == ["Sketch"]
