"""What we assume of Ray's private API. After an upgrade of Ray, a failure here names the break.

`may_autoscale` and `was_started_here` are tested on real clusters, in test_clusters.py,
test_autoscaling.py and test_engine.py.
"""

import inspect
import pkgutil
import re
import tomllib

import pytest

from intervalbench.study.ray import internals
from intervalbench.study.ray.job_server import MOST_UPLOAD_BYTES
from support import ROOT


@pytest.mark.parametrize(
    ("place", "text"),
    [
        *[("ray._private.node:Node", f"self.{name}(") for name in internals.UNUSED_SERVICES],
        ("ray._private.node:Node.__init__", "self.start_ray_processes()"),
        ("ray._private.node:Node", "def get_gcs_client(self)"),
        ("ray._private.node:Node", "def is_head(self)"),
        ("ray._private.worker", "_global_node = ray._private.node.Node("),
        ("ray._private.worker", "services.canonicalize_bootstrap_address(address"),
        ("ray._private.services", "ray._private.utils.get_dashboard_dependency_error()"),
        ("ray._private.services", "ray_constants.ENABLE_RAY_CLUSTER"),
        ("ray._private.authentication_test_utils", 'Config.initialize("")'),
        ("ray._private.authentication_test_utils", "instance().reset_cache()"),
        ("ray.autoscaler._private.monitor", "ray_constants.DEBUG_AUTOSCALING_STATUS"),
        ("ray.autoscaler._private.monitor", 'status["autoscaler_report"]'),
        ("ray.autoscaler._private.util:format_readonly_node_type", '"node_{}".format(node_id)'),
        ("ray.tune.execution.tune_controller:TuneController._wrapped", '"stop_trial"'),
        ("ray.tune.execution.tune_controller:TuneController._wrapped", '"get_live_trials"'),
    ],
)
def test_ray_still_has(place, text):
    is_there = text in inspect.getsource(pkgutil.resolve_name(place))
    assert is_there, f"{place} no longer has {text!r}: see study/ray/internals.py"


def test_the_upload_limit_is_rays():
    assert MOST_UPLOAD_BYTES == internals.ray_constants.DASHBOARD_CLIENT_MAX_SIZE


def test_no_other_module_uses_rays_private_api():
    private = re.compile(r"\bray(\.\w+)*\.(_[a-z]|experimental)|from ray\S* import .*\b_[a-z]")
    users = [
        path.name for path in ROOT.glob("platform/**/*.py") if private.search(path.read_text())
    ]
    assert users == ["internals.py"]


def test_only_the_tested_release_of_ray_is_allowed():
    pins = (ROOT / "constraints.txt").read_text()
    tested, minor = re.search(r"^ray==(2\.(\d+)\.\d+)", pins, re.MULTILINE).groups()
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert f"ray[tune,default]>={tested},<2.{int(minor) + 1}" in declared
