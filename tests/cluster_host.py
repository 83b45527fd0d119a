"""Keeps a Ray cluster on this machine, and answers requests on standard input until that closes."""

import os
import socket
import sys
import tempfile

from ray._raylet import GcsClient
from ray.cluster_utils import Cluster
from ray.core.generated.autoscaler_pb2 import ClusterConfig, NodeGroupConfig

assert os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0", "must be confined to loopback"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def answer(cluster, request):
    match request.split():
        case ["addresses"]:
            return f"{cluster.address} http://{cluster.head_node.webui_url}"
        case ["session"]:
            return cluster.head_node.get_session_dir_path()
        case ["add", cpus, gpus]:
            return cluster.add_node(num_cpus=int(cpus), num_gpus=int(gpus)).node_id
        case ["remove", node_id]:
            (node,) = (node for node in cluster.worker_nodes if node.node_id == node_id)
            return cluster.remove_node(node, allow_graceful=False)
        case ["offer_gpu_nodes"]:
            # What an autoscaler tells the cluster when it starts.
            group = NodeGroupConfig(name="gpu", resources={"CPU": 1, "GPU": 1}, max_count=1)
            offer = ClusterConfig(node_group_configs=[group]).SerializeToString()
            return GcsClient(cluster.address).report_cluster_config(offer)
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
            print("answer", answer(cluster, request), flush=True)
    finally:
        cluster.shutdown()
