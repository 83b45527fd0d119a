import gc
import signal

import pytest
from hypothesis import HealthCheck, settings

SLOWEST_FILES = [
    "test_engine.py",
    "test_docs.py",
    "test_clusters.py",
    "test_faults.py",
    "test_browser.py",
    "test_dispatch.py",
    "test_autoscaling.py",
]
"""These run first, so that neither of `make test`'s processes is left to finish one alone."""

# A shell's background jobs ignore Ctrl-C, and would pass that on to the commands under test.
signal.signal(signal.SIGINT, signal.default_int_handler)

# As in the command line: the libraries make millions of objects that aren't worth sweeping.
gc.set_threshold(200_000)

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def s3_server():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield "{}:{}".format(*server.get_host_and_port())
    server.stop()


@pytest.fixture
def s3_location(s3_server, tmp_path, monkeypatch):
    """The URI of a new store on the local S3 server."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    options = f"scheme=http&endpoint_override={s3_server}&region=us-east-1"
    return f"s3://test:test@results/{tmp_path.name}?{options}&allow_bucket_creation=true"


def pytest_collection_modifyitems(items):
    place = {name: k for k, name in enumerate(SLOWEST_FILES)}
    items.sort(key=lambda item: place.get(item.path.name, len(place)))
