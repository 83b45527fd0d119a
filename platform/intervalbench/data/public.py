"""The public cohorts. Each is downloaded when it is first used, checked by hash, and cached."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd

from intervalbench.data.tables import Table, read_table
from intervalbench.data.visits import Recipe, prepare
from intervalbench.errors import InputError, unknown

HOST = "https://raw.githubusercontent.com"
DEATH_COLUMNS = ("end", "died")


@dataclass(frozen=True)
class PublicCohort:
    """Where a public cohort's file is, and how its outcome is derived from that file."""

    credit: str
    location: str
    sha256: str
    rows: int
    """The number of rows with follow-up, so that a dry run can plan without the file."""
    predictors: tuple[str, ...]
    derive: Callable[[Table], pd.DataFrame]
    """Turns the file's table into left, right, the predictors, and any id, entry, end and died."""
    sheet: str | None = None
    has_visits: bool = False
    """Whether the file has a row for each visit."""

    @property
    def cached(self) -> Path:
        """The place of the downloaded file on this machine."""
        import pooch

        folder = os.environ.get("INTERVALBENCH_CACHE") or pooch.os_cache("intervalbench")
        return Path(folder) / self.location.rpartition("/")[2]

    def is_cached(self) -> bool:
        """Say whether the file has been downloaded, and is intact."""
        return self.cached.is_file() and sha256(self.cached.read_bytes()).hexdigest() == self.sha256

    def load(self) -> pd.DataFrame:
        """Return the cohort's table, with a row for each person or eye."""
        frame = self.derive(self.read())
        roles = [name for name in ("id", "entry", "left", "right", *DEATH_COLUMNS) if name in frame]
        return frame[[*roles, *self.predictors]]

    def visits(self) -> pd.DataFrame:
        """Return the file's own rows, one for each visit."""
        return _frame(self.read())

    def read(self) -> Table:
        """Read the cohort's file, downloading it if need be."""
        import pooch

        url = f"{os.environ.get('INTERVALBENCH_MIRROR', HOST).rstrip('/')}/{self.location}"
        pooch.get_logger().setLevel("WARNING")
        try:
            pooch.retrieve(url, self.sha256, self.cached.name, self.cached.parent)
        except ValueError:
            raise InputError(f"{url} is not the expected file: its SHA-256 differs.") from None
        except OSError as error:
            raise InputError(
                f"{url} can't be downloaded ({type(error).__name__}). Without a connection, "
                f"fetch it elsewhere and save it as {self.cached}."
            ) from None
        return read_table(self.cached, sheet=self.sheet)


def public_cohort(name: str) -> PublicCohort:
    """Look up a public cohort by its name, in any letter case."""
    if name.lower() not in PUBLIC:
        raise unknown("public cohort", name, PUBLIC)
    return PUBLIC[name.lower()]


def _frame(table: Table) -> pd.DataFrame:
    return table.cells.frame().reset_index(drop=True)


def _areds(table: Table) -> pd.DataFrame:
    frame = _frame(table)
    return frame.assign(
        left=frame["Left"], right=frame["Right"].where(frame["status"] == 1, np.inf)
    )


def _paq1000(table: Table) -> pd.DataFrame:
    frame = pd.DataFrame({name: table.numbers(name) for name in table.columns})
    right = frame["r"].where(frame["dementia"] == 1, np.inf)
    return frame.assign(entry=frame["e"], left=frame["l"], right=right)


def _paq1000_with_death(table: Table) -> pd.DataFrame:
    return _paq1000(table).assign(end=table.numbers("t"), died=table.numbers("death").astype(int))


def _paquid(table: Table) -> pd.DataFrame:
    """``agedem`` is the last contact or, with dementia, an estimate between two contacts."""
    visits = _frame(table).sort_values(["ID", "age"])
    first = visits.drop_duplicates("ID").set_index("ID")
    after = visits["age"].where(visits["age"] > visits["agedem"]).groupby(visits["ID"]).min()
    before = visits["age"].where(visits["age"] <= visits["agedem"]).groupby(visits["ID"]).max()
    demented = first["dem"] == 1
    right = after.fillna(2 * first["agedem"] - before)
    left = before.where(demented, first["agedem"]) - first["age"]
    right = right.where(demented, np.inf) - first["age"]
    frame = first.assign(left=left.round(4), right=right.round(4))
    return frame[before.notna()].rename_axis("id").reset_index()


def _cav(table: Table) -> pd.DataFrame:
    keys = {"id": "PTNUM", "time": "years", "status": "state", "event": [2, 3], "ignore": 4}
    return prepare(table, Recipe.model_validate(keys)).table.rename(columns={"PTNUM": "id"})


_PAQ1000 = PublicCohort(
    "Age at dementia, with delayed entry; death counts as censoring. The PAQUID cohort; "
    "from the R package SmoothHazard.",
    "cran/SmoothHazard/b4d7c0eabf7a1a2a6eb65f324e4bd3686f50fd6c/data/Paq1000.txt",
    "a9bbd246c25d573a313ccd2c46d8b61e53c8e1a03d905cab27c7472775cf99e0",
    810,
    ("certif", "gender"),
    _paq1000,
)
PUBLIC = {
    "areds": PublicCohort(
        "Late AMD in both eyes of 629 people, in years. AREDS Research Group (1999); "
        "from the R package CopulaCenR.",
        "cran/CopulaCenR/cafbbacc14a6593b357aec1b9f46ca7ba1762315/data/AREDS.RData",
        "d8d6ebfa118221aae19b91d933b60208b8c2416abcb8cf3b15e335eab6604321",
        1258,
        ("SevScaleBL", "ENROLLAGE", "rs2284665"),
        _areds,
    ),
    "paquid": PublicCohort(
        "Dementia, with cognitive scores, in years from the first visit. The PAQUID cohort; "
        "from the R package lcmm. The intervals are derived here.",
        "cran/lcmm/128b91446b20383ff5e65fe47f1a07bce3715242/data/paquid.rda",
        "7f9e11d1831507c0de8b340138f4afed9211acefe8da61f7bec2dc0d643fef33",
        420,
        ("age", "MMSE", "BVRT", "IST", "HIER", "CESD", "CEP", "male"),
        _paquid,
        has_visits=True,
    ),
    "paq1000": _PAQ1000,
    "paq1000-death": replace(
        _PAQ1000,
        credit="Age at dementia and at death, with delayed entry. The PAQUID cohort; "
        "from the R package SmoothHazard.",
        rows=1000,
        derive=_paq1000_with_death,
    ),
    "cav": PublicCohort(
        "Vasculopathy after heart transplant, in years. Sharples et al. (2003); "
        "from the R package msm. The intervals are derived here.",
        "cran/msm/90a8cfa0516fe1039420ddd66517bd119f09926a/data/msmdata.rda",
        "ab0f594bd8f9c12482ed9a45e4dda9440a63474e738e7abaae224eba4a3eb21c",
        564,
        ("age", "dage", "sex", "pdiag"),
        _cav,
        sheet="cav",
        has_visits=True,
    ),
    "diabetes": PublicCohort(
        "Diabetic nephropathy, mostly exact times. Borch-Johnsen et al. (1985); "
        "from the R package icenReg.",
        "cran/icenReg/26fadac37c6b54dd0e29c91c2bf07942ae120356/data/IR_diabetes.RData",
        "4e24221433c13ec572f4451e065fba796fefcd6d17dd6d9f77d547aa95a53e10",
        731,
        ("gender",),
        _frame,
    ),
    "cosmesis": PublicCohort(
        "Breast retraction after radiotherapy. Finkelstein and Wolfe (1985); "
        "from the R package interval.",
        "cran/interval/0b6ec1560e853719d17623f07462b02afdd4dd9f/data/bcos.rda",
        "d751290932a06f4bb468efef8135bbad59e01ea9be5029ad068f300ea64544f0",
        94,
        ("treatment",),
        _frame,
    ),
}
