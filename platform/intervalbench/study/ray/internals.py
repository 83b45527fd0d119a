"""Every use that intervalbench makes of Ray's private API, each with its reason.

Any release of Ray may change these, which is why pyproject.toml allows only the tested one.
tests/study/test_ray_internals.py names whatever has changed.
"""

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import ray
from ray._private import ray_constants, services, utils, worker
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]
from ray.experimental import internal_kv

UNUSED_SERVICES = ("start_api_server", "start_monitor", "start_log_monitor")
"""The methods of Ray's node that start its dashboard, its autoscaler and its log forwarding."""
SECONDS_TO_POLL = 5


def resolved_address(address: str) -> str:
    """The HOST:PORT that `ray.init` would connect to, so that it can be checked beforehand."""
    return str(services.canonicalize_bootstrap_address(address))


def was_started_here() -> bool:
    """Whether the Ray in use was started by this process's `ray.init`, and not joined."""
    node = worker._global_node
    return node is not None and node.is_head()


def may_autoscale() -> bool:
    """False if the cluster is known to have no autoscaler, which no public call reveals.

    Such a cluster still publishes the status that `ray status` shows. In it, each node has a
    made-up type, which is named after the node's id.
    """
    status = internal_kv._internal_kv_get(ray_constants.DEBUG_AUTOSCALING_STATUS)
    node_types = json.loads(status or "{}").get("autoscaler_report", {}).get("active_nodes", ())
    return {f"node_{node['NodeID']}" for node in ray.nodes()}.isdisjoint(node_types)


def reread_settings() -> None:
    """Make Ray read its token and its settings from the environment again. It reads them once."""
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def loopback_only() -> Iterator[None]:
    """Keep Ray to loopback. The variable for this has no effect once Ray has been imported."""
    with _replaced(ray_constants, "ENABLE_RAY_CLUSTER", False):
        yield


@contextmanager
def quick_start() -> Iterator[None]:
    """Spare `ray.init` the work that a study doesn't need, for which it has no options.

    This saves about two seconds of every study on one machine, in starting and stopping Ray.
    """
    start_node = Node.start_ray_processes

    def start_and_wait(node: Node) -> None:
        # Ray itself looks for its new node only once a second.
        start_node(node)
        give_up_at = time.monotonic() + SECONDS_TO_POLL
        while not node.get_gcs_client().get_all_node_info() and time.monotonic() < give_up_at:
            time.sleep(0.02)

    with ExitStack() as stack:
        stack.enter_context(_replaced(Node, "start_ray_processes", start_and_wait))
        for name in UNUSED_SERVICES:
            stack.enter_context(_replaced(Node, name, lambda *_, **__: None))
        # The node's agent can't be left out, but this makes Ray start its light version.
        missing = ImportError("A private Ray has no dashboard.")
        stack.enter_context(_replaced(utils, "get_dashboard_dependency_error", lambda: missing))
        yield


@contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)
