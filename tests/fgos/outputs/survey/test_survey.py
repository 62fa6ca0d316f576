import csv
import hashlib
import re
import shutil
import subprocess
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import cv2
import ezdxf
import numpy as np
import pytest
from PIL import Image

import fgos
from fgos.cli import main
from fgos.errors import FGOSError
from fgos.job.job import Job
from fgos.outputs.survey.figures import LABEL_MM, place_labels
from fgos.outputs.survey.revisions import revisions
from fgos.site.details import change_details, read_details, read_scheme

MARKUP = '=1+1 #panic("x") *b* $x$ <l> @r _i_'


def draw(folder, name, lines):
    """A photograph and its mask, with horizontal cracks of (y, length, width) pixels."""
    mask = np.zeros((240, 360), np.uint8)
    for y, length, width in lines:
        mask[y : y + width, 30 : 30 + length] = 255
    grey = cv2.GaussianBlur(np.where(mask, 25.0, 170.0), (0, 0), 0.7)
    grey += np.random.default_rng(len(name)).normal(0, 2, mask.shape)
    for kind, pixels in (("photos", grey), ("masks", mask)):
        (folder / kind).mkdir(exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(folder / kind / f"{name}.png")


@pytest.fixture
def job(tmp_path):
    """The wall has cracks of 150 × 3, 100 × 5 and 50 × 3 mm. The pier has no scale."""
    draw(tmp_path, "wall", [(40, 300, 6), (110, 200, 10), (180, 100, 6)])
    draw(tmp_path, "=pier", [(100, 250, 8)])
    fgos.measure(tmp_path / "masks", tmp_path / "results", photos=tmp_path / "photos")
    job = Job(tmp_path / "results")
    job.edit("wall", "scale", points=[[0, 0], [300, 0]], length_mm=150)
    change_details(job, classes="bre-251")
    return job


def review(job):
    for result in job.results():
        job.edit(result.name, "status", status="accepted")
    change_details(job, inspector="The inspector")


def pages(path):
    if not shutil.which("pdftotext"):
        pytest.skip("needs poppler's pdftotext")
    run = subprocess.run(["pdftotext", "-layout", path, "-"], capture_output=True, check=True)
    return [" ".join(page.split()) for page in run.stdout.decode().split("\f")[:-1]]


def sheet(path, name):
    """Its rows as dicts by heading. A formula is an error."""
    with zipfile.ZipFile(path) as book:
        names = re.findall(r'<sheet name="([^"]+)"', book.read("xl/workbook.xml").decode())
        root = ElementTree.fromstring(book.read(f"xl/worksheets/sheet{names.index(name) + 1}.xml"))
    assert root.find(".//{*}f") is None
    rows = [
        {
            cell.get("r").rstrip("0123456789"): (str if cell.get("t") else float)(
                "".join(cell.itertext())
            )
            for cell in row
        }
        for row in root.iterfind(".//{*}row")
    ]
    return [{rows[0][column]: value for column, value in row.items()} for row in rows[1:]]


def by_class(report):
    rows = sheet(report.files["xlsx"], "Length by class")
    return {r["Class"]: (r["Cracks"], r.get("Length (mm)")) for r in rows if r["Cracks"]}


def about(mm):
    return pytest.approx(mm, abs=2)


def test_the_three_files_agree(job):
    report = fgos.write_report(job.out)
    assert by_class(report) == {
        "Category 2": (2, about(200)),
        "check on site": (1, about(100)),
        "no scale": (1, None),
    }
    pier, _, unsure, _ = sheet(report.files["xlsx"], "Cracks")
    assert pier["Photograph"] == "=pier.png" and "Width (mm)" not in pier
    assert unsure["Could be"] == "Category 2 or Category 3"

    drawing = ezdxf.readfile(report.files["dxf"])
    assert drawing.units == ezdxf.units.MM and not drawing.audit().has_errors
    lines = drawing.modelspace().query("LWPOLYLINE[layer ? 'CRACKS.*']")
    ends = [(line.dxf.layer, *np.array(line.get_points("xy"))[[0, -1]]) for line in lines]
    assert [(layer, np.linalg.norm(a - b), a[1]) for layer, a, b in ends] == [
        ("CRACKS Category 2", about(150), about(98)),
        ("CRACKS check on site", about(100), about(62)),
        ("CRACKS Category 2", about(50), about(28)),
    ]
    assert "The DXF leaves out 1 photograph with no scale." in report.warnings

    text = " ".join(pages(report.files["pdf"]))
    assert re.search(r"Category 2 over 1, up to 5 mm 2 0\.(19|20)\d", text)
    assert "Two points 150 mm apart" in text and "Check the width on site: crack 2." in text
    for path in (job["wall"].photograph, report.files["xlsx"], report.files["dxf"]):
        assert hashlib.sha256(path.read_bytes()).hexdigest() in text


def test_it_follows_what_a_person_did(job):
    job.edit("wall", "gauge", points=[[100, 114]], width_mm=6.5)
    job.edit("wall", "reject", crack=3)
    job.edit("wall", "note", text="Damp below")
    job.edit("=pier", "status", status="retake")
    report = fgos.write_report(job.out)
    assert by_class(report) == {"Category 2": (1, about(150)), "Category 3": (1, about(100))}
    gauged = sheet(report.files["xlsx"], "Cracks")[1]
    assert (gauged["Width (mm)"], gauged["Width from"]) == (6.5, "gauge")
    assert gauged["Measured width, 95% (mm)"] == pytest.approx(5, abs=0.6)
    text = " ".join(pages(report.files["pdf"]))
    for words in ("6.5 mm G Category 3 measured as", "1 rejected", "Damp below", "To be retaken"):
        assert words in text


def test_a_draft_says_so_on_every_page_and_cannot_be_issued(job):
    job.edit("wall", "status", status="accepted")
    report = fgos.write_report(job.out, formats=["pdf"])
    assert report.draft
    assert all("DRAFT: 1 photograph not reviewed" in page for page in pages(report.files["pdf"]))
    with pytest.raises(FGOSError, match="=pier.png"):
        fgos.write_report(job.out, issue=True)
    job.edit("=pier", "status", status="free of cracks")
    report = fgos.write_report(job.out, formats=["pdf"])
    assert not report.draft and "DRAFT" not in " ".join(pages(report.files["pdf"]))
    with pytest.raises(FGOSError, match="inspector"):
        fgos.write_report(job.out, issue=True)
    assert revisions(job.out) == []


def test_a_revision_is_frozen(job, capsys):
    review(job)
    first = fgos.write_report(job.out, issue=True)
    frozen = {path: path.read_bytes() for path in first.files.values()}
    assert first.revision == 1 and len(frozen) == 3
    assert all("Revision 1" in page for page in pages(first.files["pdf"]))

    job.edit("wall", "reject", crack=1)
    second = fgos.write_report(job.out, issue=True)
    assert (second.revision, by_class(second)["Category 2"]) == (2, (1, about(50)))
    with pytest.raises(FGOSError, match="issued revision"):
        fgos.write_report(job.out, out=first.files["pdf"])
    assert frozen == {path: path.read_bytes() for path in frozen}

    shutil.move(second.files["pdf"].parent, job.out.parent / "sent")
    assert fgos.write_report(job.out, issue=True).revision == 3
    assert main(["report", str(job.out), "--revisions"]) == 0
    first.files["dxf"].chmod(0o644)
    first.files["dxf"].write_text("changed")
    assert [(each.number, each.intact) for each in revisions(job.out)] == [(1, False), (3, True)]
    assert main(["report", str(job.out), "--revisions"]) == 1
    assert "CHANGED" in capsys.readouterr().out


def test_an_edit_while_issuing_leaves_no_revision(job):
    review(job)
    with pytest.raises(FGOSError, match="changed meanwhile"):
        fgos.write_report(
            job.out, issue=True, on_progress=lambda n, _: job.edit("wall", "note", text=str(n))
        )
    assert not list((job.out / "survey").glob("*revision*"))


def test_any_text_stays_text(job):
    names = {"client": MARKUP, "site": "Мост 橋梁 교량", "reference": "a\x07\u0378b"}
    change_details(job, **names, remarks="- item\n= Heading // no comment")
    job.edit("wall", "note", text="word " * 390 + "last")
    report = fgos.write_report(job.out)
    text = " ".join(pages(report.files["pdf"]))
    for words in (
        '#panic("x")',
        "*b*",
        "$x$",
        "<l>",
        names["site"],
        "= Heading // no",
        "word last",
    ):
        assert words in text
    assert "[U+0378]" in text and any("No installed font" in w for w in report.warnings)
    assert MARKUP in [value for r in sheet(report.files["xlsx"], "Summary") for value in r.values()]


def test_the_command_remembers_details_and_a_copy_of_the_classes(job, tmp_path):
    classes = tmp_path / "ours.csv"
    classes.write_text("class,up_to_mm\nA/1,4\nA?1,\n")
    command = ["report", str(job.out), "--format", "xlsx,dxf"]
    assert main([*command, "--client", "Port", "--classes", str(classes)]) == 0
    classes.unlink()
    assert main([*command, "--site", "Pier 4"]) == 0
    assert (read_details(job).client, read_details(job).site) == ("Port", "Pier 4")
    assert read_scheme(job).labels == ("A/1", "A?1")
    lines = ezdxf.readfile(job.out / "survey/survey.dxf").query("LWPOLYLINE[layer ? 'CRACKS.*']")
    assert len({line.dxf.layer for line in lines}) == 2
    assert main([*command, "--classes", "none"]) == 0
    report = fgos.write_report(job.out, out=tmp_path / "plain.xlsx")
    assert by_class(report) == {"not classed": (3, about(300)), "no scale": (1, None)}


def test_no_scale_gives_no_drawing(job):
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


def test_a_photograph_that_has_changed_is_named(job):
    job["wall"].photograph.write_bytes(b"another")
    report = fgos.write_report(job.out, formats=["pdf"])
    assert "wall.png: Its file has changed since it was measured." in report.warnings
    assert "has changed since" in " ".join(pages(report.files["pdf"]))


def test_a_folder_of_the_first_release_is_reported_and_left_as_it_is(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[2] / "job/format-1.zip", tmp_path)
    results = tmp_path / "results"
    before = {path: path.read_bytes() for path in results.rglob("*") if path.is_file()}
    report = fgos.write_report(results, out=tmp_path / "client")
    with open(results / "cracks.csv", encoding="utf-8-sig") as file:
        lengths = [float(row["length_mm"]) for row in csv.DictReader(file)]
    rows = sheet(report.files["xlsx"], "Cracks")
    assert lengths and [row["Length (mm)"] for row in rows] == pytest.approx(lengths)
    assert {row["Width from"] for row in rows} == {"mask"}
    assert "Given as 0.2 mm/px" in " ".join(pages(report.files["pdf"]))
    assert before == {path: path.read_bytes() for path in results.rglob("*") if path.is_file()}


def test_the_weights_terms_and_a_file_that_failed(tmp_path, make_weights):
    draw(tmp_path, "wall", [(40, 300, 6)])
    (tmp_path / "photos/broken.jpg").write_text("no picture")
    weights = make_weights(licence="non-commercial")
    fgos.predict(tmp_path / "photos", tmp_path / "results", weights=weights)
    text = " ".join(pages(fgos.write_report(tmp_path / "results").files["pdf"]))
    assert "For non-commercial use only" in text and "Could not be inspected" in text
    assert Job(tmp_path / "results")["wall"].settings["weights_sha256"] in text


def test_numbers_do_not_collide_or_leave_the_picture():
    anchors = [np.array([[2.0 + n, 2.0 + n / 2]]) for n in range(20)]
    places = place_labels(anchors, [5.0] * 20, np.zeros((40, 60), bool))
    middles = np.array([middle for _, middle in places])
    apart = (np.abs(middles[:, None] - middles) >= (5, LABEL_MM)).any(axis=-1)
    assert (apart | np.eye(20, dtype=bool)).all()
    assert (middles >= (2.5, LABEL_MM / 2)).all()


def test_photographs_are_numbered_in_the_apps_order(tmp_path):
    names = ["abutment", "IMG_9", "IMG_10"]
    for name in names:
        draw(tmp_path, name, [])
    fgos.measure(tmp_path / "masks", tmp_path / "results")
    review(Job(tmp_path / "results"))
    report = fgos.write_report(tmp_path / "results", issue=True)
    rows = sheet(report.files["xlsx"], "Photographs")
    assert [Path(row["Photograph"]).stem for row in rows] == names
