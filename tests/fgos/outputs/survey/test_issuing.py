import shutil

import pytest

import fgos
from fgos import Job
from fgos.cli import main
from fgos.errors import FGOSError
from fgos.outputs.survey.revisions import revisions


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


def test_a_revision_comes_back_from_the_folder_of_edits(job, review):
    review(job)
    first = fgos.write_report(job.out, issue=True)
    frozen = {path: path.read_bytes() for path in first.files.values()}
    shutil.move(first.files["pdf"].parent, job.out.parent / "sent")
    fgos.write_report(job.out, formats=["csv"])
    assert frozen == {path: path.read_bytes() for path in frozen}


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
