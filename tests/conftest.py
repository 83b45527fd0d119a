import gc
import signal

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


def pytest_collection_modifyitems(items):
    place = {name: k for k, name in enumerate(SLOWEST_FILES)}
    items.sort(key=lambda item: place.get(item.path.name, len(place)))
