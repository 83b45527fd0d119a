"""The script that writes docs/papers.md, on a store of made-up scores."""

import subprocess
import sys

from intervalbench.store.files import Store
from intervalbench.store.schema import SCORES
from intervalbench.store.writer import Writer
from support import ROOT

PAGE = """Prose.
<!-- from icoden-table1 -->
stale
<!-- end -->
<!-- from mci-external-validation -->
<!-- end -->
<!-- from icoden-table3 -->
kept
<!-- end -->
"""


def test_a_block_is_rewritten_from_its_store_beside_the_published_values(tmp_path):
    errors = {"icoden": 0.009, "cox-i": 0.002, "alasso": 0.006, "icoden-plus": 0.001}
    setting = {"dataset": "s1 p=20", "scenario": "s1", "p": 20, "hardware": "a laptop"}
    with Writer(Store(tmp_path / "icoden-table1")) as writer:
        for model, mse in errors.items():
            status = "not-converged" if model == "cox-i" else "ok"
            row = setting | {"model": model, "status": status, "mse": mse, "nll": 1.0}
            writer.add(SCORES, [row | {"split": k, "key": model + k} for k in "12"])
    with Writer(Store(tmp_path / "mci-external-validation")) as writer:
        cohort = {"dataset": "nacc", "split": "ADNI", "n_test": 350, "key": "1", "status": "ok"}
        writer.add(SCORES, [cohort | {"model": "cox-i", "nll": 1.25, "ibs": 0.05}])
    (tmp_path / "papers.md").write_text(PAGE)
    script = ROOT / "experiments/papers/write_page.py"
    subprocess.run([sys.executable, script, tmp_path, "--docs", tmp_path], check=True)

    page = (tmp_path / "papers.md").read_text()
    assert (
        "| s1 p=20 | 0.0090 (0.0000) | 0.018 (0.005) | 0.0020 (0.0000) † | 0.001 (0.0001)" in page
    )
    assert "| 0.50 | - | 2.00 | - | 1.00 |" in page
    assert "Splits of each data set: 2." in page
    assert ("stale" in page, "kept" in page, page.startswith("Prose.")) == (False, True, True)

    assert "(papers/mci-external-validation.csv)" in page
    linked = (tmp_path / "papers/mci-external-validation.csv").read_text()
    assert linked.splitlines()[1:] == ["ADNI,350,cox-i,1.250,0.050,0.099"]
