import csv
import hashlib
import io
import json
import re
import shutil
from pathlib import Path

import ezdxf
import numpy as np
import pypdf
import pytest
from PIL import Image

import fgos
from fgos import Job
from fgos.cli import main
from fgos.errors import FGOSError
from fgos.outputs.survey import typesetting
from fgos.outputs.survey.figure import LABEL_MM, place_labels
from fgos.outputs.survey.findings import read_survey
from fgos.outputs.survey.maps import Maps
from fgos.site.advice import advise
from fgos.site.details import change_details, read_details, read_scheme
from fgos.site.plans import add_plan, pin
from fgos.site.schedule import read_schedule

MARKUP = '=1+1 #panic("x") *b* $x$ <l> @r _i_'


def about(mm):
    return pytest.approx(mm, abs=2)


def schedule(path):
    with open(path, encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_the_files_agree(job, pages, sheet, by_class):
    report = fgos.write_report(job.out)
    assert by_class(report) == {
        "Category 2": (2, about(200)),
        "check on site": (1, about(100)),
        "no scale": (1, None),
    }
    pier, _, unsure, _ = sheet(report.files["xlsx"], "Cracks")
    assert pier["Photographs"] == "=pier.png" and "Width (mm)" not in pier
    assert unsure["Could be"] == "Category 2 or 3"

    rows = schedule(job.out / "survey/schedule.csv")
    assert [row["crack"] for row in rows] == ["S1-1", "S2-1", "S2-2", "S2-3"]
    assert [float(row["length_mm"]) for row in rows[1:]] == [about(150), about(100), about(50)]
    assert (rows[0]["photographs"], rows[0]["length_mm"]) == ("'=pier.png", "")
    assert rows[1]["width_plus_minus_mm"] == rows[1]["width_p95_uncertainty_mm"]

    drawing = ezdxf.readfile(report.files["dxf"])
    assert drawing.units == ezdxf.units.MM and not drawing.audit().has_errors
    lines = drawing.modelspace().query("LWPOLYLINE[layer ? 'CRACKS.*']")
    ends = [(line.dxf.layer, *np.array(line.get_points("xy"))[[0, -1]]) for line in lines]
    assert [(layer, np.linalg.norm(a - b), a[1]) for layer, a, b in ends] == [
        ("CRACKS Category 2", about(150), about(98)),
        ("CRACKS check on site", about(100), about(62)),
        ("CRACKS Category 2", about(50), about(28)),
    ]
    assert "The DXF leaves out 1 surface with no scale." in report.warnings

    text = " ".join(pages(report.files["pdf"]))
    assert re.search(r"Category 2 over 1, up to 5 mm 2 0\.(19|20)\d", text)
    assert "Two points 150 mm apart" in text and "Check the width on site: S2-2." in text
    for path in (job["wall"].photograph, *(report.files[kind] for kind in ("xlsx", "dxf", "csv"))):
        assert hashlib.sha256(path.read_bytes()).hexdigest() in text


def test_totals_by_element(draw, measure, pages, sheet):
    draw("pier A/one", [(40, 300, 6)])
    draw("pier A/two", [(140, 100, 6)])
    draw("pier B/three", [(90, 200, 6)])
    draw("pier C/four", [])
    report = fgos.write_report(measure(mm_per_px=0.5).out)
    rows = sheet(report.files["xlsx"], "Length by element")
    assert [(row["Element"], row["Cracks"], row["Length (mm)"]) for row in rows] == [
        ("pier A", 2, about(200)),
        ("pier B", 1, about(100)),
        ("pier C", 0, 0),
    ]
    text = " ".join(pages(report.files["pdf"]))
    assert re.search(r"pier A All cracks 2 0\.(19|20)\d m", text)
    assert "No width classes were applied" in text and "Category" not in text
    assert {row["class"] for row in schedule(report.files["csv"])} == {""}


def test_it_follows_what_a_person_did(job, pages, sheet, by_class):
    job.edit("wall", "gauge", points=[[100, 114]], width_mm=6.5)
    job.edit("wall", "gauge", points=[[100, 43]], width_mm=0.5)
    job.edit("wall", "reject", crack=3)
    job.edit("wall", "note", text="Damp below")
    job.edit("=pier", "status", status="retake")
    report = fgos.write_report(job.out)
    assert by_class(report) == {"Category 1": (1, about(150)), "Category 3": (1, about(100))}
    gauged = sheet(report.files["xlsx"], "Cracks")[1]
    assert (gauged["Width (mm)"], gauged["Width from"]) == (6.5, "gauge")
    assert gauged["Measured width, 95% (mm)"] == pytest.approx(5, abs=0.6)
    text = " ".join(pages(report.files["pdf"]))
    for words in ("6.5 mm G Category 3", "G 6.5 mm", "1 rejected", "Damp below", "To be retaken"):
        assert words in text
    assert "Gauge: 0.5 mm, far from" in text and "Gauge: 6.5 mm; photograph" in text
    (_, ring) = ezdxf.readfile(report.files["dxf"]).query("CIRCLE")
    assert (ring.dxf.center.x, ring.dxf.center.y) == (about(50), about(63))


def test_defects_and_priorities_lead_the_summary(job, pages, sheet):
    square = [[200, 150], [300, 150], [300, 230], [200, 230]]
    job.edit("wall", "defect", defect="spalling", points=square, priority="urgent")
    advise(job, read_schedule(job).cracks[-1], "low", "Seal it.")
    job.set_shortest(length_mm=20)
    report = fgos.write_report(job.out)
    front = pages(report.files["pdf"])[0]
    assert re.search(r"S2-D1 Spalling, 0.002\d* m² Urgent S2-3 Crack, .* Low Seal it.", front)
    assert "Cracks shorter than 20 mm are not recorded." in report.summary
    (total,) = sheet(report.files["xlsx"], "Area by element")
    assert total["Area (m²)"] == pytest.approx(0.002, rel=0.03)
    (outline,) = ezdxf.readfile(report.files["dxf"]).query("*[layer == 'DEFECTS spalling']")
    assert np.ptp(outline.get_points("xy"), axis=0) == pytest.approx((50, 40), abs=1)
    assert schedule(report.files["csv"])[-1]["recommendation"] == "Seal it."


def test_a_plan_has_its_pins(job, pages):
    Image.new("RGB", (400, 200), "white").save(picture := io.BytesIO(), "PNG")
    pin(job, add_plan(job, picture.getvalue(), "West elevation"), "wall", [100, 80])
    text = " ".join(pages(fgos.write_report(job.out, formats=["pdf"]).files["pdf"]))
    assert "West elevation P2 Pin Photograph Surface Shows P2 wall.png S2 S2-1, S2-2" in text


def test_the_scale_bar_is_true_to_the_map(job, tmp_path):
    survey = read_survey(job, read_details(job))
    shown = Maps(job, survey, tmp_path).surface(survey.schedule.surfaces[1], (90, 90), [])
    assert shown["size"] == pytest.approx([90, 60])  # for 180 × 120 mm of wall
    assert shown["bar"] == {"text": "50 mm", "width": pytest.approx(25, abs=0.1)}


def test_a_gauged_hairline_is_not_the_widest_beside_cracks_with_no_scale(job):
    job.edit("wall", "scale")
    job.edit("wall", "gauge", points=[[100, 183]], width_mm=0.1)
    summary = fgos.write_report(job.out, formats=["csv"]).summary
    assert "widest" not in summary and "The largest gauge reading is 0.1 mm, at S2-3" in summary


def test_any_text_stays_text(job, pages, sheet):
    names = {"client": MARKUP, "site": "Мост 橋梁 교량", "reference": "a\x07\u0378b"}
    change_details(job, **names, remarks="- item\n= Heading // no comment")
    job.edit("wall", "note", text="word " * 390 + "last")
    report = fgos.write_report(job.out)
    text = " ".join(pages(report.files["pdf"]))
    for words in ('#panic("x")', "*b*", "$x$", "<l>", names["site"], "= Heading // no", "last"):
        assert words in text
    assert "[U+0378]" in text and any("No installed font" in w for w in report.warnings)
    assert MARKUP in [value for r in sheet(report.files["xlsx"], "Summary") for value in r.values()]


def test_the_command_remembers_details_and_a_copy_of_the_classes(job, tmp_path, by_class, capsys):
    classes = tmp_path / "ours.csv"
    classes.write_text("class,up_to_mm\nA/1,4\nA?1,\n")
    command = ["report", str(job.out), "--format", "xlsx,dxf"]
    assert main([*command, "--client", "Port", "--classes", str(classes)]) == 0
    assert "  A/1: up to 4 mm\n  A?1: over 4 mm\n" in capsys.readouterr().out
    classes.unlink()
    assert main([*command, "--site", "Pier 4"]) == 0
    assert (read_details(job).client, read_details(job).site) == ("Port", "Pier 4")
    assert read_scheme(job).labels == ("A/1", "A?1")
    lines = ezdxf.readfile(job.out / "survey/survey.dxf").query("LWPOLYLINE[layer ? 'CRACKS.*']")
    assert len({line.dxf.layer for line in lines}) > 1
    assert main([*command, "--classes", "none"]) == 0
    report = fgos.write_report(job.out, out=tmp_path / "plain.xlsx")
    assert by_class(report) == {"not classed": (3, about(300)), "no scale": (1, None)}


def test_the_logo_is_on_the_first_page(job, tmp_path):
    Image.new("RGB", (123, 45), "orange").save(logo := tmp_path / "logo.jpg")
    command = ["report", str(job.out), "--format", "pdf"]

    def sizes():
        first = pypdf.PdfReader(job.out / "survey/survey.pdf").pages[0]
        return [each.image.size for each in first.images]

    assert main([*command, "--logo", str(logo)]) == 0
    logo.write_text("no picture")
    assert main([*command, "--logo", str(logo)]) == 1
    assert main(command) == 0 and (123, 45) in sizes()
    assert main([*command, "--logo", "none"]) == 0 and (123, 45) not in sizes()


def test_positions_are_given_only_when_asked_for(draw, measure, pages, sheet):
    exif = Image.Exif()
    exif[0x8825] = {1: "N", 2: (51.0, 30.0, 0.0), 3: "W", 4: (0.0, 7.0, 30.0)}
    draw("wall", [(40, 300, 6)], exif=exif)
    job = measure()
    command, folder = ["report", str(job.out)], job.out / "survey"
    assert main([*command, "--gps"]) == 0
    (point,) = json.loads((folder / "survey.geojson").read_text())["features"]
    assert point["geometry"]["coordinates"] == pytest.approx([-0.125, 51.5])
    assert point["properties"]["cracks"] == "S1-1"
    assert "51.500000° N" in " ".join(pages(folder / "survey.pdf"))
    assert sheet(folder / "survey.xlsx", "Photographs")[0]["Latitude"] == 51.5
    assert main([*command, "--no-gps"]) == 0
    assert not (folder / "survey.geojson").exists()
    assert "51.5" not in " ".join(pages(folder / "survey.pdf"))
    assert "Latitude" not in sheet(folder / "survey.xlsx", "Photographs")[0]


def test_the_drawing_has_fonts_colours_and_extents(job):
    change_details(job, title="교량")
    drawing = ezdxf.readfile(fgos.write_report(job.out, formats=["dxf"]).files["dxf"])
    fonts = {
        text.dxf.text[:2]: drawing.styles.get(text.dxf.style).dxf.font
        for text in drawing.query("TEXT")
    }
    assert (fonts["교량"], fonts["S2"]) == ("malgun.ttf", "arial.ttf")
    colours = [layer.color for layer in drawing.layers if layer.dxf.name.startswith("CRACKS")]
    assert len(set(colours) - {7}) == 2
    low, high = drawing.header["$EXTMIN"], drawing.header["$EXTMAX"]
    assert -50 < low[1] < 0 <= low[0] and 180 <= high[0] < 500 and 120 <= high[1] < 200


def test_no_scale_gives_no_drawing(job, by_class):
    drawing = fgos.write_report(job.out, formats=["dxf"]).files["dxf"]
    job.edit("wall", "scale")
    with pytest.raises(FGOSError, match="no photograph has a scale"):
        fgos.write_report(job.out, formats=["dxf"])
    report = fgos.write_report(job.out, formats=["xlsx", "dxf"])
    assert list(report.files) == ["xlsx"] and not drawing.exists()
    assert by_class(report) == {"no scale": (4, None)}


def test_the_drawing_is_corrected_for_perspective(job):
    corners = [[30, 43], [330, 43], [280, 200], [80, 200]]
    job.edit("wall", "scale", points=corners, width_mm=600, height_mm=400)
    drawing = ezdxf.readfile(fgos.write_report(job.out, formats=["dxf"]).files["dxf"])
    line = drawing.query("LWPOLYLINE[layer ? 'CRACKS.*']")[0]
    assert np.ptp(line.get_points("xy"), axis=0) == pytest.approx((600, 0), abs=8)


def test_a_spreadsheet_that_was_edited_is_kept(job):
    path = fgos.write_report(job.out, formats=["xlsx"]).files["xlsx"]
    path.write_bytes(b"my sums")
    with pytest.raises(FGOSError, match="changed since"):
        fgos.write_report(job.out)
    assert path.read_bytes() == b"my sums"


@pytest.mark.parametrize("kind", ["xlsx", "dxf", "csv"])
def test_a_full_disk_is_named_and_the_next_run_works(job, kind):
    resource = pytest.importorskip("resource")
    fgos.write_report(job.out, formats=[kind])
    job.edit("wall", "reject", crack=3)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        with pytest.raises(FGOSError, match=f"{kind} cannot be written: the disk is full"):
            fgos.write_report(job.out, formats=[kind])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert fgos.write_report(job.out, formats=[kind]).files[kind].stat().st_size > 500


def test_a_photograph_that_has_changed_is_named(job, pages):
    job["wall"].photograph.write_bytes(b"another")
    report = fgos.write_report(job.out, formats=["pdf"])
    assert "wall.png: Its file has changed since it was measured." in report.warnings
    assert "has changed since" in " ".join(pages(report.files["pdf"]))


def test_a_folder_of_the_first_release_is_reported(tmp_path, pages, sheet):
    shutil.unpack_archive(Path(__file__).parents[2] / "job/format-1.zip", tmp_path)
    results = tmp_path / "results"
    lengths = [float(row["length_mm"]) for row in schedule(results / "cracks.csv")]
    report = fgos.write_report(results, out=tmp_path / "client")
    rows = sheet(report.files["xlsx"], "Cracks")
    assert lengths and [row["Length (mm)"] for row in rows] == pytest.approx(lengths, rel=1e-3)
    assert {row["Width from"] for row in rows} == {"mask"}
    assert "Given as 0.2 mm/px" in " ".join(pages(report.files["pdf"]))


def test_the_client_reads_no_error_text(tmp_path, draw, make_weights, pages, sheet):
    draw("wall", [(40, 300, 6)])
    (tmp_path / "photos/broken.jpg").write_text("no picture")
    fgos.predict(tmp_path / "photos", tmp_path / "results", weights=make_weights())
    report = fgos.write_report(tmp_path / "results")
    text = " ".join(pages(report.files["pdf"]))
    assert "broken.jpg: Could not be inspected" in text and "covers 1 photograph." in text
    assert Job(tmp_path / "results")["wall"].settings["weights_sha256"] in text
    for said in (text, str(sheet(report.files["xlsx"], "Photographs"))):
        assert "JPEG" not in said and tmp_path.name not in said


def test_a_long_pdf_is_typeset_in_parts(job, pages, monkeypatch):
    monkeypatch.setattr(typesetting, "PART_WEIGHT", 200)
    path = fgos.write_report(job.out, formats=["pdf"]).files["pdf"]
    texts = pages(path)
    assert [page.rpartition("Page ")[2] for page in texts] == [
        str(n + 1) for n in range(len(texts))
    ]
    assert " ".join(texts).count("End of report") == 1
    document = pypdf.PdfReader(path)
    last = [each for each in document.outline if not isinstance(each, list)][-1]
    assert "Register of photographs" in texts[document.get_destination_page_number(last)]
    assert document.xmp_metadata.pdfaid_part == "2" and "/OutputIntents" in document.root_object


def test_numbers_do_not_collide_or_leave_the_picture():
    anchors = [np.array([[2.0 + n, 2.0 + n / 2]]) for n in range(20)]
    places = place_labels(anchors, [5.0] * 20, np.zeros((40, 60), bool))
    middles = np.array([middle for _, middle in places])
    apart = (np.abs(middles[:, None] - middles) >= (5, LABEL_MM)).any(axis=-1)
    assert (apart | np.eye(20, dtype=bool)).all()
    assert (middles >= (2.5, LABEL_MM / 2)).all()


def test_photographs_are_numbered_in_the_apps_order(draw, measure, sheet):
    names = ["abutment", "IMG_9", "IMG_10"]
    for name in names:
        draw(name, [])
    rows = sheet(fgos.write_report(measure().out, formats=["xlsx"]).files["xlsx"], "Photographs")
    assert [Path(row["Photograph"]).stem for row in rows] == names
