"""Waiting for nodes, on a simulated clock."""

from types import SimpleNamespace

import pytest

from intervalbench.errors import InputError
from intervalbench.study.ray import nodes
from intervalbench.study.scheduling.capacity import ClusterSize


@pytest.mark.parametrize(
    ("size", "lacking", "minutes"),
    [
        (ClusterSize(0, 0, True, False), "CPUs", 30),
        (ClusterSize(4, 0, True, True), "GPUs", 30),
        (ClusterSize(4, 0, True, False), "GPUs", 1),
    ],
)
def test_a_study_says_that_it_waits_and_gives_up_in_the_end(size, lacking, minutes, monkeypatch):
    times, said, sizes = iter([0, 60 * minutes - 2, 60 * minutes + 2]), [], []
    monkeypatch.setattr(nodes, "time", SimpleNamespace(monotonic=times.__next__))
    monkeypatch.setattr(nodes.cluster, "size", lambda: size)
    watch = nodes.NodeWatch(said.append, sizes.append)
    watch.check(lambda: True)
    watch.check(lambda: True)
    assert said == [f"Waiting up to {minutes} min for a node with {lacking} to join."]
    assert sizes == [size]
    with pytest.raises(InputError, match=f"No node with {lacking} joined"):
        watch.check(lambda: True)
