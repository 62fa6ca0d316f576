import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image

import fgos
from fgos import Job
from fgos.cli import main
from fgos.errors import FGOSError
from fgos.outputs.survey.revisions import next_number, revisions
from fgos.site.details import Details, change_details, read_details, read_logo


def test_a_draft_says_so_on_every_page_and_cannot_be_issued(job, pages):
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


def test_a_revision_is_frozen(job, review, pages, by_class, capsys):
    review(job)
    first = fgos.write_report(job.out, issue=True)
    frozen = {path: path.read_bytes() for path in first.files.values()}
    assert first.revision == 1 and set(first.files) == {"pdf", "xlsx", "dxf", "csv"}
    assert all("Revision 1" in page for page in pages(first.files["pdf"]))

    job.edit("wall", "reject", crack=1)
    review(job)
    second = fgos.write_report(job.out, issue=True)
    assert (second.revision, by_class(second)["Category 2"][0]) == (2, 1)
    for out in (first.files["pdf"], first.files["pdf"].parent / "more"):
        with pytest.raises(FGOSError, match="issued revision"):
            fgos.write_report(job.out, out=out)
    assert frozen == {path: path.read_bytes() for path in frozen}

    assert main(["report", str(job.out), "--revisions"]) == 0
    first.files["dxf"].chmod(0o644)
    first.files["dxf"].write_text("changed")
    assert [(each.number, each.intact) for each in revisions(job.out)] == [(1, False), (2, True)]
    assert main(["report", str(job.out), "--revisions"]) == 1
    assert "CHANGED" in capsys.readouterr().out


def test_issuing_twice_makes_no_identical_revision(job, review):
    review(job)
    first = fgos.write_report(job.out, issue=True)
    job.edit("wall", "note", text="A slip")
    job.undo("wall")
    again = fgos.write_report(job.out, issue=True)
    assert (again.revision, again.new, again.files) == (1, False, first.files)
    assert main(["report", str(job.out), "--issue", "--client", "Port"]) == 0
    assert [each.number for each in revisions(job.out)] == [1, 2]


def test_a_backup_of_edits_brings_back_details_and_revisions(job, review, tmp_path):
    review(job)
    Image.new("RGB", (40, 20), "orange").save(tmp_path / "logo.png")
    assert main(["report", str(job.out), "--issue", "--logo", str(tmp_path / "logo.png")]) == 0
    frozen = {path: path.read_bytes() for path in revisions(job.out)[0].files.values()}
    said = read_details(job), read_logo(job)
    job.out.rename(tmp_path / "lost")
    shutil.copytree(tmp_path / "lost/edits", job.out / "edits")
    assert fgos.write_report(job.out, issue=True).revision == 1
    assert frozen == {path: path.read_bytes() for path in frozen}
    assert said == (read_details(Job(job.out)), read_logo(Job(job.out)))


def test_details_and_revisions_of_format_2_open_whole(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[2] / "job/format-2.zip", tmp_path)
    results = tmp_path / "results"
    stored = json.loads((results / "survey/job.json").read_text())
    del stored["format_version"]
    assert stored["inspector"] and stored["classes"]
    assert read_details(Job(results, read_only=True)) == Details(**stored)
    Job(results)
    shutil.copytree(results / "edits", tmp_path / "restored/edits")
    for folder in (results, tmp_path / "restored"):
        assert change_details(Job(folder), site="Quay") == Details(**stored | {"site": "Quay"})
        assert [(each.number, each.intact) for each in revisions(folder)] == [(1, True)]
        assert next_number(folder) == 2


def test_a_photograph_with_no_result_is_named_and_not_issued(tmp_path, draw, make_weights):
    draw("one", [(40, 300, 6)])
    draw("two", [(90, 200, 6)])
    fgos.predict(tmp_path / "photos", tmp_path / "results", weights=make_weights())
    job = Job(tmp_path / "results")
    job.edit("one", "status", status="accepted")
    change_details(job, inspector="The inspector", non_commercial=True)
    shutil.rmtree(job.out / "records")
    with pytest.raises(FGOSError, match="no result for two.png"):
        fgos.write_report(job.out, issue=True)
    assert fgos.write_report(job.out, formats=["csv"]).draft


def test_a_photograph_that_could_not_be_compared_is_not_issued(job, review):
    review(job)
    wall = job["wall"]
    for path in (wall.photograph, wall.path("preview"), job.out / "records/cache.sqlite"):
        path.unlink()
    with pytest.raises(FGOSError, match="count twice, because wall.png"):
        fgos.write_report(job.out, issue=True)


def test_two_reports_at_once_keep_both_values(job, sheet):
    def report(option):
        return main(["report", str(job.out), "--format", "xlsx", f"--{option}", option.upper()])

    options = ["client", "site", "reference", "organisation"]
    with ThreadPoolExecutor(len(options)) as pool:
        assert list(pool.map(report, options)) == [0] * len(options)
    said = str(sheet(job.out / "survey/survey.xlsx", "Summary"))
    for option in options:
        assert getattr(read_details(job), option) == option.upper() and option.upper() in said


@pytest.mark.parametrize("options", [["--format", "csv,xlsx"], ["--issue"]])
def test_a_killed_report_reruns(job, review, options):
    review(job)
    dying = (
        "import os, sys; from fgos.cli import main; from fgos.outputs.survey import documents;"
        "documents.write_workbook = lambda path, _: (path.write_text('half'), os._exit(9));"
        "main(sys.argv[1:])"
    )
    command = ["report", str(job.out), *options]
    assert subprocess.run([sys.executable, "-c", dying, *command]).returncode == 9
    assert revisions(job.out) == []
    fresh = subprocess.run([sys.executable, "-m", "fgos", *command], capture_output=True)
    assert fresh.returncode == 0, fresh.stderr
    assert not list(job.out.rglob(".partial-*"))


def test_an_edit_while_issuing_leaves_no_revision(job, review):
    review(job)
    with pytest.raises(FGOSError, match="changed meanwhile"):
        fgos.write_report(
            job.out, issue=True, on_progress=lambda n, _: job.edit("wall", "note", text=str(n))
        )
    assert revisions(job.out) == []


@pytest.mark.parametrize("licence", ["non-commercial", "Apache-2.0"])
def test_non_commercial_weights_need_the_users_word(
    tmp_path, draw, make_weights, review, pages, capsys, licence
):
    draw("wall", [(40, 300, 6)])
    fgos.predict(tmp_path / "photos", tmp_path / "results", weights=make_weights(licence=licence))
    review(job := Job(tmp_path / "results"))
    command = ["report", str(job.out), "--issue"]
    if licence == "Apache-2.0":
        assert main(command) == 0
        return
    assert main(command) == 1 and revisions(job.out) == []
    assert "--weights open" in capsys.readouterr().err
    assert main([*command, "--non-commercial"]) == 0
    front = pages(revisions(job.out)[0].files["pdf"])[0]
    assert "For non-commercial use only" in front and "this work is non-commercial" in front
