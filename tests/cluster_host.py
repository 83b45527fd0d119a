"""Keeps a Ray cluster on this machine, and answers requests on standard input until that closes."""

import os
import sys
import tempfile

from ray.cluster_utils import Cluster

from intervalbench.study.ray.internals import quick_start
from loopback_ray import free_port

assert os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0", "must be confined to loopback"


def answer(cluster, request, folder):
    match request.split():
        case ["addresses"]:
            return f"{cluster.address} http://{cluster.head_node.webui_url}"
        case ["session"]:
            return cluster.head_node.get_session_dir_path()
        case ["add", cpus, gpus]:
            # When a job's driver joins, each node deletes the job's folder and unpacks it again. In
            # a folder shared with the head, that would remove the code that the driver is running.
            own = tempfile.mkdtemp(prefix="", dir=folder)
            # Only the head needs Ray's full agent, which takes seconds to start.
            with quick_start():
                node = cluster.add_node(num_cpus=int(cpus), num_gpus=int(gpus), temp_dir=own)
            return node.node_id
        case ["remove", node_id]:
            (node,) = (node for node in cluster.worker_nodes if node.node_id == node_id)
            return cluster.remove_node(node, allow_graceful=False)
    raise ValueError(request)


with tempfile.TemporaryDirectory(prefix="ib", dir="/tmp", ignore_cleanup_errors=True) as folder:
    os.environ["RAY_TMPDIR"] = folder
    head = {
        "num_cpus": 0,
        "include_dashboard": True,
        "dashboard_host": "127.0.0.1",
        "dashboard_port": free_port(),
        "dashboard_agent_listen_port": free_port(),
    }
    cluster = Cluster(initialize_head=True, head_node_args=head)
    try:
        for request in sys.stdin:
            print("answer", answer(cluster, request, folder), flush=True)
    finally:
        cluster.shutdown()
