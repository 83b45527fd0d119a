import pandas as pd
import pytest

import intervalbench as ib
from intervalbench.cli.commands.datasets import datasets
from intervalbench.errors import InputError


def test_the_command_writes_what_the_function_returns_and_replaces_nothing(tmp_path, capsys):
    datasets("death-linear", tmp_path / "t.parquet", n=50, seed=3)
    assert "--entry entry --end end --died died" in capsys.readouterr().out
    table = ib.load_dataset("death-linear", n=50, seed=3)
    assert table["end"].tolist() == ib.simulate("death-linear", 50, seed=3).y["end"].tolist()
    with pytest.raises(InputError, match="exists, with other content"):
        ib.load_dataset("s1", n=50, out=tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "t.parquet"), table)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [("paqid", {}, "'paquid'"), ("gbsg2", {"n": 5}, "simulations"), ("s1", {"n": 10**8}, "rows")],
)
def test_a_wrong_name_or_size_is_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        ib.load_dataset(name, **options)
