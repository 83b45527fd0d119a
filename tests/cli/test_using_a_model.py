"""`fit`, `predict`, `check` and `subgroups`."""

import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed

import intervalbench as ib
from genotype_files import sites, write_genotypes
from intervalbench.cli.app import app
from intervalbench.data.simulations import observe_at_visits
from intervalbench.errors import InputError
from intervalbench.models import IntervalCox
from intervalbench.store.files import Store
from intervalbench.store.saved_model import load_model
from intervalbench.store.schema import SCORES
from intervalbench.store.writer import Writer
from support import intervalbench

COHORT = "cohort.csv --left L --right R --group person"


def synthetic(seed, n=240):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "person": [f"{row // 2:04}" for row in range(n)],
            "age": rng.normal(70, 5, n).round(1),
            "sex": rng.choice(["Female", "Male"], n),
            "noise": rng.normal(size=n).round(2),
        }
    )
    risk = (table["age"] - 70) / 5 + 2 * (table["sex"] == "Male")
    y = observe_at_visits(rng.exponential(8 * np.exp(-risk)), np.full(n, 6), 1.0, rng)
    return table.assign(L=y["left"].round(4), R=y["right"].round(4))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in this process, in a folder with a cohort and a Cox-I model of it."""

    def command(line):
        app(line.split(), standalone_mode=False)
        return capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    synthetic(0).to_csv("cohort.csv", index=False)
    command(f"fit {COHORT} --model cox-i --missing -9 --out cox.model")
    return command


def frame(text):
    return pd.read_csv(io.StringIO(text), dtype={"person": str})


def test_the_real_command_gives_the_python_answer_and_imports_nothing_heavy(run):
    table = synthetic(0)
    table[["sex", "noise", "person", "age"]].to_csv("new.csv", index=False)
    done = intervalbench(
        *("predict", "cox.model", "new.csv", "--times", "1,2.5"),
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pandas" in imported
    assert not imported & {"ray", "torch", "numba", "matplotlib", "sksurv"}
    X = table[["age", "sex", "noise"]]
    model, answers = IntervalCox().fit(X, ib.intervals(table["L"], table["R"])), frame(done.stdout)
    estimates = ["survival_1", "survival_2.5", "median"]
    limits = [f"{name}_{end}" for name in estimates for end in ("lower", "upper")]
    assert list(answers) == ["person", *estimates, *limits, "flag"]
    assert answers["flag"].isna().all()
    assert list(answers["person"]) == list(table["person"])
    np.testing.assert_allclose(answers.iloc[:, 1:3], model.predict_survival(X, [1, 2.5]))
    np.testing.assert_allclose(answers["median"], model.predict_median(X))


def test_a_messy_table_gives_the_clean_ones_answer(run):
    Path("clean.csv").write_text("age,sex,noise\n71.5,Male,\n65,Female,1\n")
    Path("messy.csv").write_text("New people\n\nNOISE;Sex;Age\n-9;male;71,5\n;;\n1;FEMALE ;65\n")
    clean, messy = (run(f"predict cox.model {name}.csv --times 2") for name in ("clean", "messy"))
    assert messy.out == clean.out
    assert "1 of 2 rows have missing values (noise 1)" in messy.err


def test_fit_counts_what_it_imputes_and_predict_flags_rows(run):
    table = synthetic(0)
    table.loc[:2, "age"] = table.loc[:0, "sex"] = None
    table.to_csv("cohort.csv", index=False)
    said = run(f"fit {COHORT} --model cox-i --out gaps.model").err
    assert "4 missing value(s) are imputed (age 3, sex 1)" in said
    assert "3 lack some predictor" in said
    Path("new.csv").write_text("age,sex,noise\n70,Male,0\n45,Male,0\n")
    done = run("predict gaps.model new.csv --times 2")
    assert list(frame(done.out)["flag"].str.contains("range: age 45", na=False)) == [False, True]
    assert "1 row(s) have a flag" in done.err


def test_event_free_times_come_from_a_number_or_a_column(run):
    Path("new.csv").write_text("id,age,sex,noise,seen\n=1+1,70,Male,0,1\nb,70,Male,0,0\n")
    plain = frame(run("predict cox.model new.csv --times 1,2").out)
    assert list(plain["id"]) == ["'=1+1", "b"]
    given = plain["survival_2"][0] / plain["survival_1"][0]
    for start, expected in [("1", [given, given]), ("seen", [given, plain["survival_2"][1]])]:
        run(f"predict cox.model new.csv --times 2 --event-free-at {start} --out p.csv")
        np.testing.assert_allclose(pd.read_csv("p.csv")["survival_2"], expected)
    assert "survival at 99 is extrapolated" in run("predict cox.model new.csv --times 99").err


@pytest.mark.parametrize(
    ("content", "line", "message"),
    [
        ("age,other\n70,1\n", "predict cox.model new.csv", r"predictor\(s\) sex, noise"),
        ("age,sex,noise\n70,M,1\n", "predict cox.model new.csv", "Row 2.*'M'.*Female, Male"),
        ("age,sex,noise\nold,Male,1\n", "predict cox.model new.csv", "'old'.*not a number"),
        ("", "predict cox.model cohort.csv --times 1,soon", "--times takes numbers"),
        ("", "predict cohort.csv cox.model", "not a saved model"),
        ("", "predict cox.model cohort.csv --out cohort.csv", "one of the inputs"),
        ("notes", f"fit {COHORT} --model cox-i --out new.csv", "is not a saved model"),
        ("", f"fit {COHORT} --out m", "--model NAME or --winner"),
        ("", f"fit {COHORT} --model weibull --param l3=1 --out m", "Choose from: .*l2"),
        ("", "check cohort.csv --saved cox.model", "fitted to these very rows"),
        ("", f"subgroups {COHORT} --model turnbull --time 2", "same risk"),
    ],
)
def test_bad_input_is_named_and_nothing_changes(run, content, line, message):
    Path("new.csv").write_text(content)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(InputError, match=message):
        run(line)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_studys_winner_is_selected_tuned_and_refitted(run):
    common = {"dataset": "cohort", "split": "fold 1", "status": "ok", "design": "folds"}
    best = {
        "estimator": "weibull",
        "columns": '["age", "sex"]',
        "select": '{"k": 1}',
        "search": '{"trials": 4, "space": {"l2": [0.5, 1e6]}}',
    }
    rows = [
        common | {"model": "cox-i", "key": "a", "nll": 2.0, "estimator": "cox-i"},
        common | {"model": "small", "key": "b", "nll": 1.0} | best,
    ]
    with Writer(Store("results")) as writer:
        writer.add(SCORES, rows)
    assert "Using small, the first" in run(f"fit {COHORT} --winner results --out best").err
    model = load_model("best")
    assert (type(model).__name__, model.l2, model.n_features_in_) == ("WeibullAFT", 0.5, 1)


def test_subgroups_holds_people_out_or_takes_a_saved_model_to_new_ones(run):
    run(f"subgroups {COHORT} --model cox-i --time 2 --n-groups 2")
    assigned = pd.read_csv("subgroups/assignments.csv")
    assert list(assigned["person"].value_counts()) == [2] * 60
    synthetic(1).to_csv("other.csv", index=False)
    printed = run("subgroups other.csv --saved cox.model --time 2 --n-groups 2").out
    assert "240 held-out rows" in printed
    assert "these 2 groups are ranges of risk, not distinct subgroups" in printed
    assert pd.read_csv("subgroups/logrank.csv")["p_value"][0] < 1e-6
    assert Path("subgroups/subgroups.pdf").read_bytes().startswith(b"%PDF")


def write_plink(name, people, counts, counted, other):
    snps = [f"rs{j}" for j in range(counts.shape[1])]
    alleles = {"allele_1": [counted] * len(snps), "allele_2": [other] * len(snps)}
    to_bed(name, counts, {"iid": people, "sid": snps, **alleles})


@pytest.mark.parametrize("columns", ["", "--columns age,grs"])
def test_new_genotypes_are_joined_by_id_and_aligned(run, columns):
    people = synthetic(0)["person"].unique()
    counts = np.random.default_rng(0).binomial(2, 0.3, (len(people), 3)).astype(float)
    write_plink("train.bed", people, counts, "A", "G")
    write_plink("turned.bed", people[:0:-1], 2 - counts[:0:-1], "G", "A")
    rows = [f"rs{j}\tA\tG\t{0.1 + j}\t1e-9\n" for j in range(3)]
    Path("gwas.tsv").write_text(
        "rsid\teffect_allele\tother_allele\tbeta\tp_value\n" + "".join(rows)
    )
    genetic = "--genotypes train.bed --gwas gwas.tsv --threshold 1e-5"
    run(f"fit {COHORT} {genetic} --model cox-i {columns} --out snps.model")
    assert load_model("snps.model").n_features_in_ == (2 if columns else 6)

    line = "predict snps.model cohort.csv --times 2"
    same, turned = (run(f"{line} --genotypes {name}.bed") for name in ("train", "turned"))
    pd.testing.assert_frame_equal(frame(turned.out)[2:], frame(same.out)[2:])
    assert frame(turned.out)["survival_2"][:2].isna().all()
    assert "2 row(s) aren't in turned.bed" in turned.err
    counts[0, :2] = np.nan
    write_plink("gaps.bed", people, counts, "A", "G")
    assert "2 of " in run(f"{line} --genotypes gaps.bed").err and "2 of " not in same.err
    with pytest.raises(InputError, match="--genotypes"):
        run(line)


def test_a_model_predicts_the_same_from_genotypes_in_every_format(run):
    people = synthetic(0)["person"].unique()
    counts = np.random.default_rng(0).binomial(2, 0.3, (len(people), 2)).astype(float)
    write_genotypes(Path("g.pgen"), sites("1 5 rs1 G A", "2 5 rs2 T C"), counts, people)
    Path("w.txt").write_text("marker risk w is_dominant\nrs1 A 0.5 True\nrs2 T 0.25 False\n")
    score = "--grs w.txt --grs-columns id=marker,effect_allele=risk,beta=w --no-snps"
    run(f"fit {COHORT} --genotypes g.pgen {score} --model cox-i --out score.model")
    model, table = load_model("score.model"), synthetic(0)
    table["grs"] = np.repeat(0.5 * (counts[:, 0] > 0) - 0.25 * counts[:, 1], 2)
    expected = model.predict_survival(table[["age", "sex", "noise", "grs"]], [2])[:, 0]
    turned = sites("1 5 rs1 A G", "2 5 rs2 C T")
    for kind in ("bed", "pgen", "vcf.gz", "bcf", "bgen", "raw"):
        for k in (0, 1):
            write_genotypes(Path(f"c{k}.{kind}"), turned[k : k + 1], 2 - counts[:, [k]], people)
        done = run(f"predict score.model cohort.csv --times 2 --genotypes c{{0..1}}.{kind}")
        np.testing.assert_allclose(frame(done.out)["survival_2"], expected, atol=1e-4)
        assert "2 counted by the other allele" in done.err
    with pytest.raises(InputError, match=r"c1\.pvar"):
        run("predict score.model cohort.csv --genotypes c0.pgen,c1.pgen --out c1.pvar")


def test_a_missing_value_code_in_one_new_row_is_refused_until_it_is_declared(run):
    synthetic(1).head(2).assign(age=[99, 999]).to_csv("new.csv", index=False)
    with pytest.raises(InputError, match=r"Row 3 .*'age' looks like a code .*--missing 999"):
        run("predict cox.model new.csv")
    blank, real = (run(f"predict cox.model new.csv {o}") for o in ("--missing 999", "--keep age"))
    assert "1 of 2 rows have missing values" in blank.err
    assert frame(real.out)["median"][1] < frame(blank.out)["median"][1]


def test_new_rows_in_other_units_are_refused(run):
    other = synthetic(1)
    other.assign(age=12 * other["age"]).to_csv("months.csv", index=False)
    with pytest.raises(InputError, match="'age' lies far outside the training values"):
        run("predict cox.model months.csv")
    other.assign(L=12 * other["L"], R=12 * other["R"]).to_csv("months.csv", index=False)
    with pytest.raises(InputError, match="one unit of time"):
        run("check months.csv --saved cox.model")


def test_where_picks_the_rows_to_fit(run):
    table = synthetic(0)
    rows = ((table["age"] >= 68) & (table["sex"] == "Male")).sum()
    said = run(f"fit {COHORT} --where age>=68 --where sex=male --model cox-i --out some.model").err
    assert said.startswith(f"{rows} rows")
