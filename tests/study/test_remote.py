"""Where `submit`, `status` and `stop` send things, seen by stand-in job servers on loopback.

test_clusters.py runs the same commands against Ray's real job server.
"""

import io
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from zipfile import ZipFile

import pytest

from intervalbench.errors import InputError
from intervalbench.study.remote import stop_job, study_status, submit_study
from loopback_ray import free_port
from studies import lab, write_eyes, write_study

JOB = {"submission_id": "job-1", "status": "STOPPED", "metadata": {"study": "eyes"}}
ANSWERS = {
    "GET /api/version": {"ray_version": "2.61.0"},
    "POST /api/jobs/": JOB,
    "GET /api/jobs/": [JOB, {"submission_id": None, "status": "RUNNING"}],
    "GET /api/jobs/job-1": JOB,
    "GET /api/jobs/job-1/logs": {"logs": "3/6 scores, 0:00:04 elapsed\n"},
    "POST /api/jobs/job-1/stop": {"stopped": True},
}


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        server, sent = self.server, self.headers["Authorization"]
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        server.seen.append((self.command, body))
        content = server.answers.get(f"{self.command} {self.path}")
        status = 200 if content or self.command == "PUT" else 404
        # Like Ray's, a server without authentication refuses a request that has a token.
        if sent != (server.token and f"Bearer {server.token}"):
            status = 403 if sent and server.token else 401
        self.send_response(server.statuses.get(self.command, status))
        self.send_header("Location", server.elsewhere + self.path)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    do_GET = do_PUT = do_POST = answer

    def log_message(self, *_):
        pass


class StandIn(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen, self.answers, self.statuses = [], ANSWERS, {}
        self.token, self.elsewhere = None, ""
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def uploads(self):
        return [body for method, body in self.seen if method == "PUT"]


@pytest.fixture
def servers(monkeypatch, tmp_path):
    """The server that is named, and another that every setting in the environment points to."""
    named, other = StandIn(), StandIn()
    named.elsewhere = other.url
    for name in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS", "http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, other.url)
    for name in ("no_proxy", "NO_PROXY", "RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    yield named
    for server in (named, other):
        server.shutdown()
        server.server_close()
    assert other.seen == []


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path / "lab", [lab()], [write_eyes(tmp_path / "eyes.csv")])


def test_only_the_named_server_is_contacted_and_it_needs_no_token(servers, study, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "another cluster's")
    job = submit_study(study, servers.url + "/", "/results", trials=0)
    assert stop_job(job)
    expected = [["job-1", "stopped", "eyes", "3/6 scores, 0:00:04 elapsed"]]
    assert study_status(job).to_numpy().tolist() == expected
    assert study_status(address=servers.url).to_numpy().tolist() == expected
    (upload,) = servers.uploads()
    names = {name.rpartition("/")[2] for name in ZipFile(io.BytesIO(upload)).namelist()}
    assert {"study.yaml", "eyes.csv", "lab_models.py", "engine.py"} <= names


@pytest.mark.parametrize("method", ["GET", "PUT", "POST"])
def test_a_redirect_is_not_followed(servers, study, method):
    servers.statuses[method] = 307
    with pytest.raises(InputError, match=f"redirects to {servers.elsewhere}"):
        submit_study(study, servers.url, "/results")


def test_nothing_is_uploaded_to_a_server_that_is_not_rays(servers, study):
    servers.answers = {"GET /api/version": "<html>"}
    with pytest.raises(InputError, match="isn't a Ray job server"):
        submit_study(study, servers.url, "/results")
    assert not servers.uploads()


def test_the_token_is_found_where_ray_keeps_it(servers, tmp_path, monkeypatch):
    servers.token = "secret"
    with pytest.raises(InputError, match="Set RAY_AUTH_TOKEN"):
        study_status(address=servers.url)
    (tmp_path / ".ray").mkdir()
    (tmp_path / ".ray/auth_token").write_text("secret\n")
    assert len(study_status(address=servers.url)) == 1
    monkeypatch.setenv("RAY_AUTH_TOKEN", "wrong")
    with pytest.raises(InputError, match="Set RAY_AUTH_TOKEN"):
        study_status(address=servers.url)


def test_files_that_are_too_large_get_our_advice(servers, study, tmp_path):
    servers.statuses["PUT"] = 413
    with pytest.raises(InputError, match=r"too large\. Put the files on the cluster's head"):
        submit_study(study, servers.url, "/results")
    servers.seen.clear()
    os.truncate(tmp_path / "eyes.csv", 110 * 2**20)
    with pytest.raises(InputError, match=r"110\.0 MiB.* only 100 MiB\. Put the files"):
        submit_study(study, servers.url, "/results")
    assert not servers.seen


def test_bad_arguments_are_refused_with_their_cause(servers, study):
    for address, store, options, message in [
        ("127.0.0.1:6379", "/results", {}, "must be a job server's"),
        (f"http://127.0.0.1:{free_port()}", "/results", {}, "Can't reach .* refused"),
        (servers.url, "results", {}, "vanish"),
        (servers.url, "/results", {"workers": 0}, "workers must be"),
        (servers.url, "/results", {"models": ["cox"]}, "Unknown model"),
    ]:
        with pytest.raises(InputError, match=message):
            submit_study(study, address, store, **options)
    assert not servers.seen
    with pytest.raises(InputError, match="HTTP 404"):
        stop_job("../version", servers.url)
