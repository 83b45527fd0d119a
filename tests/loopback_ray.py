"""What a test needs in order to start a Ray cluster that talks to loopback only."""

import os
import secrets
import socket
import sys
from pathlib import Path

from intervalbench.study.ray.private_ray import LOOPBACK_ONLY


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def quiet_environment(home):
    """The variables for a cluster and its clients: no usage report, and no metadata probe."""
    Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    return (os.environ | LOOPBACK_ONLY) | {
        "HOME": str(home),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "RAY_AUTH_TOKEN": secrets.token_hex(16),
        "RAY_USAGE_STATS_REPORT_URL": "disabled",
        "RAY_worker_niceness": "0",
    }
