import re

import pytest

from intervalbench.analysis.leaderboard import published
from intervalbench.analysis.leaderboard.published import published_values
from made_up import scores
from support import shared

SIMULATED = {"scenario": "s2", "p": 50, "n_train": 1000, "n_test": 1000, "synthetic": True}
ADNI = {"design": "folds", "n_train": 1392, "n_test": 348, "threshold": 1e-4, "synthetic": False}
EXTERNAL = {"design": "external", "n_train": 3529, "n_test": 350, "synthetic": False}


def values(model, facts):
    table = published_values(scores({model: [1.0]}, **facts))
    return dict(zip(table["metric"], table["mean"], strict=True))


def test_matching_designs_get_the_papers_values():
    assert values("cox-i", SIMULATED) == {"mse": 0.023}
    assert values("icoden", ADNI) == {"ibs": 0.060, "p_out": 0.32, "d_out": 2.99, "d_out_all": 2.99}
    assert values("APOE", ADNI | {"estimator": "cox-i", "columns": '["apoe"]'})["ibs"] == 0.081
    assert values("rf-r", EXTERNAL) == {"ibs": 0.110}


@pytest.mark.parametrize(
    "facts",
    [
        SIMULATED | {"n_train": 500},
        SIMULATED | {"p": 21},
        SIMULATED | {"scenario": "s2 calibrated"},
        SIMULATED | {"columns": '["x1"]'},
        SIMULATED | {"params": '{"l2": 1}'},
        ADNI | {"synthetic": True},
        ADNI | {"n_train": 1566, "n_test": 174},
        EXTERNAL | {"synthetic": True},
    ],
)
def test_other_designs_get_none(facts):
    assert values("cox-i", facts) == {}


def test_table_1_is_copied_in_the_papers_order():
    text = shared("papers/icoden.txt").read_text()
    table = text[text.index("Table 1: Simulation") : text.index("Synthetic Scenario\n")]
    ours = [cell for row in published.TABLE_1.values() for cell in row if cell]
    assert ours == re.findall(r"\d\.\d+ \(\d\.\d+\)", table)
