"""The review app's server: what it sends, and what survives."""

import io
import json
import re
import shutil
import subprocess
import sys
from contextlib import closing
from urllib.request import HTTPCookieProcessor, Request, build_opener

import numpy as np
import pytest
from PIL import Image

from fgos import Job, predict
from fgos.cli import main
from fgos.review.server import create_app, open_server
from fgos.review.workbench import Workbench


def facts(page):
    return json.loads(re.search(r'<script id="job"[^>]*>(.*?)</script>', page, re.S)[1])


@pytest.fixture
def client(results):
    bench = Workbench(Job(results))
    with closing(bench.refresher):
        client = create_app(bench).test_client()
        job = facts(client.get("/").text)

        def edit(**fields):
            body = {"version": job["photographs"][0]["version"], **fields}
            return client.post("/api/photographs/a/edits", json=body)

        client.edit = edit
        yield client


def test_only_this_jobs_files_are_sent(client, results, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    (results / "report/previews/b.jpg").unlink()
    (results / "report/previews/b.jpg").symlink_to(tmp_path / "private.txt")
    for path in (
        "/pictures/b/preview",
        "/pictures/a/record",
        "/pictures/../preview",
        "/pictures/../tiles/0-0-0.jpg",
        "/files/../private.txt",
        "/files/..%2Fprivate.txt",
        "/files/revision-1/pdf",
        "/records/a.json",
    ):
        assert client.get(path).status_code in (400, 404), path
    with client.get("/pictures/a/preview") as preview:
        assert Image.open(io.BytesIO(preview.data)).size == (600, 400)


def test_bad_requests_get_a_message_and_change_nothing(client, results):
    for edit in (
        {},
        {"kind": ["reject"]},
        {"kind": "reject", "crack": 99},
        {"kind": "reject", "crack": 1, "name": "b"},
        {"kind": "trace", "points": [[1, 1]]},
        {"kind": "trace", "points": ["a", {}]},
        {"kind": "trace", "points": [[1, 1], [9999, 1]]},
        {"kind": "scale", "points": [[1, 1], [1, 1]], "length_mm": 5},
    ):
        response = client.edit(**edit)
        assert response.status_code in (400, 422) and response.json["error"], edit
    for query in ("x=1&y=1", "x=nan&y=1&radius=9", "x=1&y=1&radius=1e9", "x=-50&y=1&radius=9"):
        assert client.get(f"/api/photographs/a/width?{query}").status_code == 400, query
    assert client.post("/api/survey", json=[]).status_code == 400
    assert client.post("/api/survey/documents", json={"format": "exe"}).status_code == 400
    assert not Job(results)["a"].edits


def test_two_tabs_notes_are_both_kept(client):
    client.edit(kind="note", text="damp", was="")
    answer = client.edit(kind="note", text="spalled", was="").json
    assert answer["photograph"]["note"] == "damp\nspalled"
    answer = client.edit(kind="note", text="dry", was="damp\nspalled").json
    assert answer["photograph"]["note"] == "dry"


def test_a_note_on_a_crack_that_has_gone_is_kept_on_the_photograph(client):
    answer = client.edit(kind="note", crack=2, text="rust", was="", version="an earlier one").json
    assert answer["photograph"]["note"] == "On what was no. 2: rust"
    assert not any(row["note"] for row in answer["details"]["cracks"])


def test_an_edit_of_what_predict_has_since_replaced_is_refused(client, results, tmp_path):
    predict(tmp_path / "in", results, scale=1, threshold=0.3)
    assert "inspected again" in client.edit(kind="reject", crack=2).json["error"]


def test_a_missing_photograph_is_named_and_can_still_be_judged(client, tmp_path):
    (tmp_path / "in/a.png").unlink()
    assert "a.png is missing" in client.get("/api/photographs/a").json["details"]["warning"]
    assert "a.png" in client.get("/api/photographs/a/width?x=200&y=60&radius=9").json["error"]
    assert client.edit(kind="reject", crack=1).status_code == 200


def test_tiles_hold_the_photographs_own_pixels_and_are_cut_if_missing(client, results, tmp_path):
    pixels = np.full((70, 4200), 220, np.uint8)
    pixels[:, 4150] = 140
    Image.fromarray(pixels).save(tmp_path / "wide #1.png")
    predict(tmp_path / "wide #1.png", results, scale=1)
    urls = client.get("/api/photographs").json["photographs"][-1]["urls"]
    for _ in range(2):
        with client.get(f"/{urls['tiles']}/0-4-0.jpg") as response:
            tile = np.asarray(Image.open(io.BytesIO(response.data)).convert("L"), int)
        assert np.abs(tile - pixels[:, 4096:]).max() < 5
        assert len(list((results / "report/tiles/wide #1").iterdir())) == 5 + 3
        shutil.rmtree(results / "report/tiles")


def test_an_edit_survives_a_kill_and_the_tables_catch_up(results, table):
    blocked = "import sys; sys.modules['torch'] = None; from fgos.cli import main; main()"
    command = [sys.executable, "-c", blocked, "review", str(results), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/\S+", process.stdout.readline())[0]
            browser = build_opener(HTTPCookieProcessor)
            with browser.open(address) as response:
                job = facts(response.read().decode())
            edit = {"kind": "reject", "crack": 1, "version": job["photographs"][0]["version"]}
            headers = {"Content-Type": "application/json"}
            url = f"{response.url}api/photographs/a/edits"
            browser.open(Request(url, json.dumps(edit).encode(), headers)).close()
        finally:
            process.kill()
    with open_server(Job(results)):
        pass
    assert [row["crack"] for row in table(results / "cracks.csv") if row["image"] == "a.png"] == [
        "2"
    ]
    assert not np.asarray(Image.open(results / "masks/a.png"))[60].any()


def test_a_wrong_folder_or_a_port_in_use_gets_a_message(results, tmp_path, capsys):
    assert main(["review", str(tmp_path / "in")]) == 1
    assert str(tmp_path / "in") in capsys.readouterr().err
    with open_server(Job(results)) as review:
        assert review.server.socket.getsockname()[0] == "127.0.0.1"
        assert main(["review", str(results), "--port", str(review.server.port)]) == 1
    assert "another --port" in capsys.readouterr().err
