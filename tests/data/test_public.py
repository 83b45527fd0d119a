import functools
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from intervalbench.data.public import PUBLIC
from intervalbench.datasets import DatasetSpec
from intervalbench.errors import InputError
from support import shared


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """An empty cache, and a loopback server. Yields its folder and the paths it was asked for."""
    asked, folder = [], tmp_path / "served"

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.setenv("INTERVALBENCH_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("INTERVALBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield folder, asked
    server.shutdown()
    server.server_close()


def served(folder, name):
    path = folder / PUBLIC[name].location
    path.parent.mkdir(parents=True)
    return path


@pytest.mark.parametrize("name", PUBLIC)
def test_a_cohort_is_downloaded_once_and_matches_rs_export(mirror, name):
    folder, asked = mirror
    shutil.copy(shared(f"data/raw/{PUBLIC[name].cached.name}"), served(folder, name))
    (planned,) = DatasetSpec(public=name).build(Path(), 0, dry_run=True)
    assert not asked

    (dataset,) = DatasetSpec(public=name).build(Path(), 0)
    assert (planned.columns, planned.splits) == (dataset.columns, dataset.splits)
    assert len(dataset.cohort) == PUBLIC[name].rows
    frame, expected = (
        PUBLIC[name].load(),
        pd.read_csv(shared(f"data/{name.removesuffix('-death')}.csv")),
    )
    numeric = expected.select_dtypes("number").columns.intersection(frame.columns)
    values = frame[numeric].astype(float)
    np.testing.assert_allclose(values, expected[numeric], atol=2e-4)
    assert len(asked) == 1


def test_a_changed_or_absent_file_is_refused(mirror):
    with pytest.raises(InputError, match="can't be downloaded"):
        PUBLIC["areds"].load()
    served(mirror[0], "areds").write_bytes(b"something else")
    with pytest.raises(InputError, match="SHA-256"):
        PUBLIC["areds"].load()
    assert not PUBLIC["areds"].cached.exists()
