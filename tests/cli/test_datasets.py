import pandas as pd
import pytest

from intervalbench.cli.commands.datasets import datasets
from intervalbench.data.simulations import simulate
from intervalbench.errors import InputError


def test_the_list_credits_each_cohort(capsys):
    datasets()
    listed = " ".join(capsys.readouterr().out.split())
    assert "Finkelstein and Wolfe (1985)" in listed and "synthetic-nacc" in listed


def test_a_simulation_is_written_but_never_over_another_file(tmp_path):
    out = tmp_path / "cohort.csv"
    for _ in range(2):
        datasets("s1", out, n=50)
    assert pd.read_csv(out)["right"].to_numpy() == pytest.approx(simulate("s1", 50).y["right"])
    with pytest.raises(InputError, match="exists, with other content"):
        datasets("s2", out)
