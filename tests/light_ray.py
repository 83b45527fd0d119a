"""Ray's command line and its provider of nodes on this machine, less the services that tests skip.

A node dies if its agent takes 15 s to start, which the full agent may on a busy machine. Any
process that imports this module starts nodes with the light agent, and no log forwarding.
"""

from ray._private import utils
from ray._private.node import Node
from ray.autoscaler._private.fake_multi_node.node_provider import FakeMultiNodeProvider

__all__ = ["FakeMultiNodeProvider"]

utils.get_dashboard_dependency_error = utils.get_ray_client_dependency_error = ImportError
Node.start_api_server = Node.start_log_monitor = lambda *_, **__: None

if __name__ == "__main__":
    from ray.scripts.scripts import main

    main()
