"""Retries, fallback URLs, mirrors and hash verification, against a server on loopback."""

import hashlib
import re
import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

import mdabench
from mdabench import MdabenchError
from mdabench_datasets import downloads

NAME, CONTENT = "set/links.csv", b"1,0\n0,1\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()
TRUNCATED_RESPONSE = 200, {"Content-Length": "8"}


class ScriptedHandler(SimpleHTTPRequestHandler):
    """Send each of `server.responses` without a body, then serve files."""

    def log_request(self, *arguments):
        self.server.request_paths.append(self.path)

    def do_GET(self):
        if not self.server.responses:
            return super().do_GET()
        status, headers = self.server.responses.pop(0)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        return self.end_headers()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serve `NAME` at two pinned URLs and at the URL in `MDABENCH_MIRROR`."""
    for directory in ("primary", "fallback", "mirror"):
        (tmp_path / directory / "set").mkdir(parents=True)
        (tmp_path / directory / NAME).write_bytes(CONTENT)
    with HTTPServer(("127.0.0.1", 0), partial(ScriptedHandler, directory=tmp_path)) as http:
        http.request_paths, http.responses, http.url = [], [], f"http://127.0.0.1:{http.server_port}"
        monkeypatch.setattr(downloads, "_BACKOFF_SECONDS", 0.001)
        pin = {"urls": [f"{http.url}/primary/{NAME}", f"{http.url}/fallback/{NAME}"], "sha256": SHA256}
        monkeypatch.setattr(downloads, "_load_pins", lambda: {NAME: pin})
        monkeypatch.setenv("MDABENCH_MIRROR", f"{http.url}/mirror")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield http
        http.shutdown()


@pytest.fixture
def server_without_mirror(server, monkeypatch):
    monkeypatch.setenv("MDABENCH_MIRROR", "")
    return server


def test_every_pin_has_a_list_of_commit_urls_and_a_hash():
    for pin in downloads._load_pins().values():
        assert pin["urls"]
        assert all(re.match(r"https://.+/[0-9a-f]{40}/", url) for url in pin["urls"])
        assert re.fullmatch(r"[0-9a-f]{64}", pin["sha256"])


def test_a_file_is_downloaded_once_and_again_if_corrupt(server_without_mirror):
    assert downloads.fetch(NAME).read_bytes() == CONTENT
    downloads.fetch(NAME).write_bytes(b"1,")
    assert server_without_mirror.request_paths == [f"/primary/{NAME}"]
    assert downloads.fetch(NAME).read_bytes() == CONTENT
    assert mdabench.cache_info().downloads == 1


def test_rate_limits_server_errors_and_interrupted_transfers_are_retried(server, monkeypatch):
    delays = []
    monkeypatch.setattr("time.sleep", delays.append)
    server.responses = [(429, {"Retry-After": "7"}), (503, {}), (502, {}), TRUNCATED_RESPONSE]
    assert downloads.fetch(NAME).read_bytes() == CONTENT
    assert (len(server.request_paths), delays[0]) == (5, 7)
    assert delays[1] < delays[2]


def test_a_503_after_a_redirect_is_retried(server_without_mirror):
    server_without_mirror.responses = [(302, {"Location": f"/mirror/{NAME}"}), (503, {})]
    assert downloads.fetch(NAME).read_bytes() == CONTENT
    assert server_without_mirror.request_paths == [f"/primary/{NAME}", f"/mirror/{NAME}", f"/mirror/{NAME}"]


@pytest.mark.parametrize(
    "responses", [[(404, {})], [(503, {})] * 6, [TRUNCATED_RESPONSE] * 6, [(200, {"Content-Length": "0"})]]
)
def test_the_next_url_is_tried_after_an_error_or_a_hash_mismatch(server_without_mirror, responses):
    server_without_mirror.responses = list(responses)
    assert downloads.fetch(NAME).read_bytes() == CONTENT
    assert server_without_mirror.request_paths == [f"/primary/{NAME}"] * len(responses) + [f"/fallback/{NAME}"]


def test_the_error_lists_every_url_with_its_failure(server_without_mirror):
    Path("primary", NAME).unlink()
    Path("fallback", NAME).write_bytes(b"other")
    with pytest.raises(MdabenchError, match=rf"primary/{NAME}: HTTPError: 404.*\n.*fallback/{NAME} has SHA-256"):
        downloads.fetch(NAME)


def test_a_persistent_failure_reports_its_root_cause(server, monkeypatch):
    server.responses = [(503, {})] * 99
    with pytest.raises(MdabenchError, match="503 Server Error"):
        downloads.fetch(NAME)
    assert len(server.request_paths) == 6
    monkeypatch.setenv("MDABENCH_MIRROR", server.url.replace("http:", "https:"))
    with pytest.raises(MdabenchError, match=r"SSL\w*Error"):
        downloads.fetch(NAME)


def test_with_a_mirror_nothing_else_is_contacted(server):
    assert downloads.fetch(NAME).read_bytes() == CONTENT
    assert server.request_paths == [f"/mirror/{NAME}"]


@pytest.mark.parametrize("over_http", [True, False])
def test_a_corrupt_or_missing_mirror_file_is_rejected_without_fallback(server, monkeypatch, over_http):
    if not over_http:
        monkeypatch.setenv("MDABENCH_MIRROR", "mirror")
    Path("mirror", NAME).write_bytes(b"other")
    with pytest.raises(MdabenchError, match=rf"links\.csv has SHA-256 \w{{64}}, expected {SHA256}"):
        downloads.fetch(NAME)
    assert mdabench.cache_info().downloads == 0
    Path("mirror", NAME).unlink()
    with pytest.raises(MdabenchError, match=r"404 Client Error|has no file"):
        downloads.fetch(NAME)
    assert server.request_paths == ([f"/mirror/{NAME}"] * 2 if over_http else [])


def test_without_a_network_the_run_fails_and_does_not_substitute_demo(cli, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MDABENCH_MIRROR", f"http://127.0.0.1:{non_listening_socket.getsockname()[1]}")
        message = cli("run", "--model", "degree", fails=True)
    assert re.search(r"http://127\.0\.0\.1:\S+: ConnectionRefusedError", message)
    assert "--dataset demo" in message
    assert not Path("leaderboards").exists()
