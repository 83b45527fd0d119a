"""What an installed copy has, where the other tests see only the checkout."""

import os
import subprocess
import sys
import zipfile

from hatchling.builders.wheel import WheelBuilder

from support import ROOT, intervalbench


def test_the_wheel_serves_the_examples_presets_and_dashboard_outside_the_checkout(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site := tmp_path / "site")
    there = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = (
        "import intervalbench as a, intervalbench_dashboards as b; print(a.__file__, b.__file__)"
    )
    assert subprocess.check_output([sys.executable, "-c", where], **there).count(bytes(site)) == 2

    assert "quick-start.yaml" in intervalbench("examples", **there).stdout
    assert "NACCID" in intervalbench("prepare", "--preset", "nacc", **there).stdout
    store = ROOT / "tests/store/format-1-store"
    assert intervalbench("dashboard", store, "--out", "page.html", **there).returncode == 0
