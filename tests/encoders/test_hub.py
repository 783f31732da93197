"""What the hub's client sends, as seen by a mock of the hub on loopback."""

import http.server
import os
import subprocess
import sys
import threading

import pytest

pytestmark = pytest.mark.slow

REVISION = "a" * 40
DOWNLOAD = f"""
import resource, sys
from segmenter.encoders.esm.weights import _download

for limit in map(int, sys.argv[1:]):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
print(*sorted(path.name for path in _download("some/network", "{REVISION}").iterdir()))
"""


class Hub(http.server.BaseHTTPRequestHandler):
    """Answers every request with the same megabyte, but refuses a token, as the hub does an expired one."""

    def do_HEAD(self):
        self.server.requests.append((self.path, str(self.headers)))
        self.send_response(401 if "Authorization" in self.headers else 200)
        for name, value in {"X-Repo-Commit": REVISION, "ETag": '"b"', "Content-Length": 1 << 20}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(bytes(1 << 20))


@pytest.fixture
def hub():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def download(hub, tmp_path):
    def run(*arguments, cache="hub", home="home"):
        environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path / home),
            "HF_HUB_CACHE": str(tmp_path / cache),
            "HF_TOKEN": "hf_invented",
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        command = [sys.executable, "-B", "-c", DOWNLOAD, *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return run


def test_only_the_files_are_asked_for_with_no_token_and_only_once(hub, download):
    assert download().stdout == "config.json model.safetensors\n"
    assert {path for path, _ in hub.requests} == {
        f"/some/network/resolve/{REVISION}/{name}" for name in ("config.json", "model.safetensors")
    }
    assert not [headers for _, headers in hub.requests if "hf_invented" in headers]
    hub.requests.clear()
    assert (
        download(home="a home in which the client remembers nothing").stdout
        == "config.json model.safetensors\n"
    )
    assert hub.requests == []


@pytest.mark.parametrize(("cache", "cause"), [("hub", "File too large"), ("file/hub", "Not a directory")])
def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_network(download, cache, cause, tmp_path):
    (tmp_path / "file").touch()
    assert download("100000", cache=cache).stderr.endswith(
        f"cannot save some/network in the Hugging Face cache {tmp_path / cache} ({cause}): "
        "set HF_HUB_CACHE to a writable folder with free space\n"
    )
