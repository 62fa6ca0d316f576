"""Training on a results folder."""

import pytest

from fgos.cli import main
from fgos.outputs.job import Job
from mmseg_fgos.cli import probe
from mmseg_fgos.engine.checkpoint.files import read_description


@pytest.fixture
def job(write_pairs, tmp_path):
    photos, out = write_pairs("ab") / "images", tmp_path / "job"
    command = ["predict", photos, "--out", out, "--weights", "open", "--no-second-opinion"]
    assert main(list(map(str, command))) == 0
    return out


def train(job, *options):
    return main(["train", "--data", str(job), "--work-dir", str(job.parent / "work"), *options])


@pytest.mark.parametrize("options", [[], ["--from-weights"]])
def test_a_job_that_nobody_reviewed_is_refused(job, capsys, options):
    assert train(job, "--steps", "1", *options) == 1
    assert "has been reviewed" in capsys.readouterr().err


def test_a_job_with_the_open_weights_keeps_their_terms(job):
    opened = Job(job)
    for result in opened.results():
        opened.edit(result.name, "status", status="accepted")
    assert train(job, "--steps", "1", "--from-weights") == 0
    assert read_description(job.parent / "work" / "best.pth")["licence"] == "Apache-2.0"
    assert [probe._usual_probe(folder) for folder in (job, job.parent)] == ["open", "general"]
