import base64

import pytest

from fgos.review.server import create_app
from fgos.review.workbench import Workbench


@pytest.fixture
def client(job):
    return create_app(Workbench(job)).test_client()


def test_obstacles_have_no_command_line_advice(client):
    answer = client.post("/api/survey/revisions", json={})
    assert answer.status_code == 400
    for text in (answer.text, " ".join(client.get("/api/survey").json["obstacles"])):
        assert "Not yet reviewed" in text and "inspector" in text
        assert "--" not in text and "fgos " not in text


def test_the_issued_file_is_given_while_it_is_current(job, review, client):
    def url():
        return client.post("/api/survey/documents", json={"format": "csv"}).json["url"]

    review(job)
    for new in (True, False):
        answer = client.post("/api/survey/revisions", json={}).json
        assert (answer["revision"], answer["new"]) == (1, new)
    assert client.get("/api/survey").json["current"] == 1 and url() == "files/revision-1/csv"
    client.post("/api/survey", json={"client": "Port"})
    assert client.get("/api/survey").json["current"] is None and url() == "files/survey.csv"
    assert client.get("/files/survey.csv").text.startswith("crack,element,")


@pytest.mark.parametrize("changes", [{"site": 4}, {"job": "x"}, {"classes": "own"}, {"gps": "no"}])
def test_bad_details_are_refused(client, changes):
    before = client.get("/api/survey").json["details"]
    assert client.post("/api/survey", json=changes).status_code == 400
    assert client.get("/api/survey").json["details"] == before


def test_a_file_of_classes_is_uploaded(client):
    def upload(rows):
        data = base64.b64encode(b"class,up_to_mm\n" + rows).decode()
        return client.post("/api/survey/classes", json={"name": "ours.csv", "data": data})

    assert upload(b"A,1\nB,\n").json["classes"] == [["A", "up to 1 mm"], ["B", "over 1 mm"]]
    refused = upload(b"A,1\nTotal,\n")
    assert refused.status_code == 400 and '"ours.csv, line 3' in refused.text
    assert client.get("/api/survey").json["details"]["own_classes"]["labels"] == ["A", "B"]
