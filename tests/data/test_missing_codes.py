"""A code for a missing value in one column may be a real value in another."""

import numpy as np
import pandas as pd
import pytest

import intervalbench as ib
from intervalbench.data.roles import Roles, to_cohort
from intervalbench.data.tables import read_table
from intervalbench.errors import InputError
from support import in_process


def made_up_table():
    random = np.random.default_rng(0)
    left = random.uniform(1, 5, 120).round(2)
    return pd.DataFrame(
        {
            "L": left,
            "R": np.where(random.random(120) < 0.6, left + 1, np.inf),
            "smoke": random.choice([0, 1, 2, 9], 120),
            "snp": random.choice([0, 1, 2, 9], 120),
            "education": random.integers(6, 18, 120),
        }
    )


TABLE = made_up_table()
NINES = (TABLE[["smoke", "snp", "education"]] == 9).sum().to_dict()


def blanks(missing, **keys):
    cohort = to_cohort(read_table(TABLE), Roles(left="L", right="R", missing=missing, **keys))
    return cohort.X.isna().sum().to_dict()


def test_a_code_for_every_column_does_not_erase_ordinary_values():
    with pytest.raises(InputError, match=r"'9' in column 'education' .* add education!=9"):
        blanks(9)
    assert blanks([9, "education=9"]) == NINES
    assert blanks(9, drop="education") == {"smoke": NINES["smoke"], "snp": NINES["snp"]}
    assert blanks(9, drop=["smoke", "snp"]) == {"education": NINES["education"]}


@pytest.mark.parametrize("categorical", [[], ["smoke"]])
@pytest.mark.parametrize(
    "missing",
    [
        ["smoke=8,9", "SNP = 9"],
        {"smoke": [8, 9], "snp": 9, "*": -9},
        [9, "Education!=9"],
        [9.0, "education!=9", ">=90"],
    ],
)
def test_a_code_holds_only_where_it_is_meant(missing, categorical):
    assert blanks(missing, categorical=categorical) == NINES | {"education": 0}


def test_a_misspelt_column_is_refused():
    with pytest.raises(InputError, match="Did you mean 'smoke'"):
        blanks("smok=9")


def test_an_external_cohort_has_the_codes_under_its_own_names():
    roles = Roles(missing=["-9", "smoke=8,9", "education!=-9"])
    theirs = roles.renamed({"smoke": "tobacco", "education": "school"}.get)
    assert theirs.missing == ["-9", "tobacco=8,9", "school!=-9"]


def test_a_saved_model_keeps_each_columns_codes(tmp_path):
    TABLE.to_csv(tmp_path / "cohort.csv", index=False)
    options = "--left L --right R --model weibull --out m --missing=-9,smoke=8,9,snp=9"
    done = in_process("fit", "cohort.csv", *options.split(), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    patient = {"smoke": 9, "snp": 1, "education": 9}
    assert ib.predict(tmp_path / "m", patient, quiet=True)["flag"].item() == "imputed: smoke"


def test_prepare_takes_a_columns_codes():
    visits = TABLE.assign(id=range(120)).loc[TABLE.index.repeat(2)].drop(columns=["L", "R"])
    visits = visits.assign(time=np.resize([0, 1], 240), ill=np.resize([0, 1, 0, 0], 240))
    keys = {"id": "id", "time": "time", "status": "ill", "event": 1}
    table = ib.prepare(visits, missing=["smoke=9", "snp=9"], **keys).table
    assert table[list(NINES)].isna().sum().to_dict() == NINES | {"education": 0}
    with pytest.raises(InputError, match="Did you mean 'smoke'"):
        ib.prepare(visits, missing="smok=9", **keys)
