import errno
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest

from fgos.detection import dinov2_file


def test_the_hub_hears_of_the_file_alone(tmp_path):
    heard = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            heard.append((self.path, str(self.headers).lower()))
            self.send_response(200)
            self.send_header("X-Repo-Commit", dinov2_file.REVISION)
            self.send_header("ETag", '"1"')
            self.send_header("Content-Length", "4")
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"fake")

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        env["HF_ENDPOINT"] = f"http://127.0.0.1:{server.server_port}"
        env |= {"HF_HOME": str(tmp_path), "HF_TOKEN": "hf_private"}
        code = "from fgos.detection.dinov2_file import find_dinov2; find_dinov2()"
        done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
        server.shutdown()
    assert "checksum" in done.stderr  # so it was fetched
    assert list(tmp_path.glob(f"hub/*/snapshots/{dinov2_file.REVISION}/{dinov2_file.FILE}"))
    for path, headers in heard:
        assert path.endswith(dinov2_file.FILE)
        assert "hf_private" not in headers and "torch" not in headers


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), "No space left on device"),
        (ValueError("Bad proxy 'socks://me:secret@proxy'\nmore"), "Bad proxy 'its address')"),
    ],
)
def test_a_failure_names_its_cause_and_no_secret(error, said, monkeypatch, tmp_path):
    def fail(*args, **options):
        raise error

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", fail)
    with pytest.raises(dinov2_file.Unreachable) as caught:
        dinov2_file.find_dinov2()
    assert said in str(caught.value)
