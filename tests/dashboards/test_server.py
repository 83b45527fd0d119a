import signal
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from intervalbench.errors import InputError
from intervalbench.store.schema import SCORES
from intervalbench_dashboards.server import DashboardServer
from made_up import score_rows, write
from support import command


def get(port, path, headers=None):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", path, headers=headers or {})
        reply = connection.getresponse()
        return reply.status, reply.getheader("ETag"), reply.read()


def test_it_listens_on_loopback_and_answers_only_to_its_own_name(store, serve):
    server = serve(store)
    address, port = server.socket.getsockname()
    assert address == "127.0.0.1"
    assert get(port, "/content", {"Host": "localhost:9000"})[0] == 200
    for host in ("other.example", "localhost.other.example", ""):
        status, _, body = get(port, "/", {"Host": host})
        assert status == 403 and b"icoden" not in body
    assert get(port, "/scores")[0] == 404
    with pytest.raises(InputError, match=f"Can't serve on port {port}"):
        DashboardServer(store, port)


def test_content_is_sent_again_only_when_the_store_has_changed(tmp_path, serve):
    port = serve(write(tmp_path, SCORES, score_rows({"a": [1]}))).server_port
    held = {"If-None-Match": get(port, "/content")[1]}
    assert get(port, "/content", held)[0] == 304
    write(tmp_path, SCORES, score_rows({"b": [1]}))
    assert get(port, "/content", held)[0] == 200


def test_the_command_serves_until_interrupted(store):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command("dashboard", store.location), **pipes) as process:
        try:
            url = next(word for word in process.stdout.readline().split() if "://" in word)
            assert b"icoden is best on nll." in get(urlsplit(url).port, "/")[2]
            process.send_signal(signal.SIGINT)
            assert (process.wait(30), process.stderr.read()) == (0, "")
        finally:
            process.kill()
