"""The width benchmark's synthetic cohorts and files. No model or solver was developed on them."""

from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from bed_reader import to_bed
from shapes import Shape, observe

from intervalbench.data.cohort import Cohort

Size = Literal["small", "usual", "large"]
SIZES: tuple[Size, ...] = ("small", "usual", "large")
WIDE = "p > n"
SHAPES = {
    "heavy ties": Shape(visits=5, mean_gap=1.0, rounded_to=1.0),
    "current status": Shape(visits=1, mean_gap=4.0),
    "90% exact": Shape(visits=12, mean_gap=1.0, exact_share=0.9),
    "95% censored": Shape(visits=4, mean_gap=0.1),
    "delayed entry": Shape(visits=6, mean_gap=0.8, delayed=True),
    WIDE: Shape(visits=6, mean_gap=1.0),
}
ROWS = {"small": 200, "usual": 1000, "large": 10_000}
WIDE_ROWS, WIDE_PREDICTORS = 300, {"small": 400, "usual": 1500, "large": 15_000}
FILE_ROWS = {"small": 200, "usual": 10_000, "large": 100_000}
"""For jobs that are too quick to show their growth on ROWS."""
PEOPLE, SNPS = 2000, {"small": 100, "usual": 2000, "large": 20_000}


def cohort(shape: str, size: Size, seed: int = 0, rows: dict[str, int] = ROWS) -> Cohort:
    """In the wide shape it is the predictors that grow, and otherwise the rows."""
    n, p = (WIDE_ROWS, WIDE_PREDICTORS[size]) if shape == WIDE else (rows[size], 20)
    return _draw(shape, n, p, seed)


@cache
def _draw(shape: str, n: int, p: int, seed: int) -> Cohort:
    """Log-logistic onset, from skewed and missing measurements, a category and SNPs."""
    rng = np.random.default_rng([seed, 2027])
    labs, snps = rng.lognormal(0, 0.6, (n, 6)), rng.binomial(2, 0.3, (n, p - 7))
    site = rng.integers(4, size=n)
    risk = np.log(labs[:, :3]) @ [0.8, -0.6, 0.4] + (snps[:, :4] - 0.6) @ [0.4, -0.3, 0.3, -0.2]
    scale = 3 * np.exp(0.3 * (site == 2) - risk)
    entry = rng.uniform(0, 3, n) * SHAPES[shape].delayed
    time = scale * np.sqrt((1 + (entry / scale) ** 2) / rng.random(n) - 1)
    labs[rng.random(labs.shape) < 0.03] = np.nan
    X = pd.DataFrame(labs.round(3)).add_prefix("lab")
    X["site"] = pd.Categorical.from_codes(site, ["east", "north", "south", "west"])
    X = X.join(pd.DataFrame(snps.astype(float)).add_prefix("rs"))
    return Cohort(X, observe(SHAPES[shape], time, entry, rng), event_time=time)


def as_table(drawn: Cohort) -> pd.DataFrame:
    ends = pd.DataFrame(drawn.y).round(6)
    return pd.concat([ends.assign(id=ends.index), drawn.X], axis=1)


def write_visits(path: Path, size: Size) -> None:
    """Five dated visits a person, shuffled."""
    drawn = cohort("heavy ties", size, rows=FILE_ROWS)
    people = len(drawn) // 5
    person, year = np.repeat(np.arange(people), 5), np.tile(np.arange(5), people)
    days = 12_000 + person % 3000 + 365 * year
    keys = {"id": person, "date": pd.to_datetime(days, unit="D").strftime("%d/%m/%Y")}
    keys["status"] = np.where(year > np.asarray(drawn.event_time)[person], "Dementia", "MCI")
    pd.DataFrame(keys).join(drawn.X).sample(frac=1, random_state=0).to_csv(path, index=False)


def write_genotypes(folder: Path, size: Size) -> None:
    """people.csv; g.bed and g.raw; and gwas.tsv, with 50 rows a SNP, in which a tenth pass 1e-4."""
    rng, count = np.random.default_rng(0), SNPS[size]
    as_table(_draw("heavy ties", PEOPLE, 20, 0)).iloc[:, :8].to_csv(
        folder / "people.csv", index=False
    )
    calls, people = rng.integers(3, size=(PEOPLE, count), dtype=np.int8), np.arange(PEOPLE)
    ids = np.char.add("rs", np.arange(50 * count).astype(str))
    alleles = {"allele_1": ["A"] * count, "allele_2": ["G"] * count}
    to_bed(folder / "g.bed", calls, {"iid": people.astype(str), "sid": ids[:count], **alleles})

    cells = np.full((PEOPLE, 2 * count), ord(" "), np.uint8)
    cells[:, 1::2] = calls + ord("0")
    header = " ".join(["FID IID PAT MAT SEX PHENOTYPE", *(f"{each}_A" for each in ids[:count])])
    lines = (f"{i} {i} 0 0 0 -9{row.tobytes().decode()}" for i, row in enumerate(cells))
    (folder / "g.raw").write_text("\n".join([header, *lines, ""]))

    p = rng.uniform(1e-3, 1, len(ids))
    p[:count:10] = 1e-6
    summary = {"rsid": ids, "effect_allele": "A", "other_allele": "G", "beta": 0.1, "p_value": p}
    pd.DataFrame(summary).round(6).to_csv(folder / "gwas.tsv", sep="\t", index=False)
