"""Whom the review app answers, and what report.html gives away."""

import os
import queue
import threading
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from PIL import ExifTags, Image
from werkzeug import Request, Response
from werkzeug.serving import make_server
from werkzeug.test import Client

from fgos import Job, predict
from fgos.review.guard import COOKIE, Guard
from fgos.review.launch import opened_in_browser
from fgos.site.details import change_details

PATHS = ("", "pictures/a/preview", "files/cracks.csv", "api/photographs")


@pytest.fixture
def guard():
    return Guard(Response("the job"))


def test_nothing_is_answered_without_the_token_or_its_cookie(guard):
    owner, other = Client(guard), Client(guard)
    home = owner.get(f"/?token={guard.token}").location
    for path in PATHS:
        assert owner.get(home + path).text == "the job"
        for address in (f"/{path}", home + path, f"/{path}?token=", f"/{path}?token=é"):
            response = other.get(address)
            assert response.status_code == 403 and "Set-Cookie" not in response.headers
            assert guard.token not in response.text and home not in response.text
    other.set_cookie(COOKIE, "a guess")
    assert other.get(home).status_code == 403
    assert other.get(f"/?token={Guard(guard).token}").status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://example.com"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_are_refused_even_with_the_cookie(guard, headers):
    client = Client(guard)
    home = client.get(f"/?token={guard.token}").location
    for path in PATHS:
        assert client.get(home + path, headers=headers).status_code == 403
    assert client.post(f"{home}api/survey", headers=headers).status_code == 403
    assert (
        client.post(f"{home}api/survey", headers={"Origin": "http://localhost"}).text == "the job"
    )


def test_another_host_name_is_refused_even_with_the_token(guard):
    response = Client(guard).get(f"/?token={guard.token}", headers={"Host": "example.com"})
    assert response.status_code == 403


def test_the_launch_file_opens_the_app_and_no_other_port_gets_its_secrets(
    address, new_page, monkeypatch
):
    commands, heard = queue.Queue(), []
    monkeypatch.setattr("webbrowser.open", commands.put)
    page = new_page()
    with opened_in_browser(address):
        opened = commands.get(timeout=60)
        launch_file = Path(url2pathname(urlsplit(opened).path))
        assert address.partition("token=")[2] not in opened
        assert os.name == "nt" or launch_file.parent.stat().st_mode & 0o077 == 0
        page.goto(opened, wait_until="commit")
        page.wait_for_selector("#rows tr")
    assert not launch_file.exists() and "token" not in page.url
    home = urlsplit(page.url).path
    page.reload()
    page.wait_for_function("() => document.querySelector('#map img')?.naturalWidth === 600")

    @Request.application
    def neighbour(request):
        heard.append(str(request.headers))
        return Response("another program")

    with make_server("127.0.0.1", 0, neighbour, threaded=True) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        page.evaluate("url => location.assign(url)", f"http://127.0.0.1:{server.port}/")
        page.wait_for_selector("text=another program")
        server.shutdown()
    assert heard and not any(COOKIE in headers or home in headers for headers in heard)


def test_the_page_to_send_holds_no_position_unless_asked(tmp_path, network, photograph, table):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (51.0, 7.0, 30.0), 3: "E", 4: (13.0, 52.0, 30.0)}
    out = tmp_path / "out"
    predict(photograph(tmp_path / "a.jpg", exif=exif), out)
    assert table(out / "summary.csv")[0]["latitude"] == "51.125"
    for path in (out / "report.html", *out.glob("report/**/*.js")):
        assert not any(text in path.read_text("utf-8") for text in ("51.125", "13.875"))
    for path in (*out.glob("report/**/*.jpg"), *out.glob("overlays/*.jpg")):
        with Image.open(path) as picture:
            assert not picture.getexif().get_ifd(ExifTags.IFD.GPSInfo)
    assert 'href="summary.csv"' not in (out / "report.html").read_text("utf-8")
    change_details(Job(out), gps=True)
    Job(out).refresh()
    assert "51.125" in (out / "report.html").read_text("utf-8")
