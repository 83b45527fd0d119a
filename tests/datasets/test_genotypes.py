import gzip
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed

from intervalbench import evaluate
from intervalbench.data.genotypes.panel import read_panel
from intervalbench.data.simulations import observe_at_visits
from intervalbench.data.tables import read_table
from intervalbench.datasets import DatasetSpec
from intervalbench.errors import InputError
from intervalbench.models import IntervalCox, Turnbull
from intervalbench.models.score_scan import score_scan

N = 60
COUNTS = np.random.default_rng(0).binomial(2, 0.4, (N, 4)).astype(float)
# The file counts A, C, G and A. rs2 reports the other allele, and rs3 is on the other strand.
ALLELES = ["AG", "CT", "GT", "AC"]
SSF = """chromosome base_pair_location effect_allele other_allele odds_ratio p_value rsid
1 1 A G 2.0 1e-9 rs1
1 2 T C 4.0 1e-400 rs2
1 3 C A 8.0 5e-5 #NA
1 4 A C 1.1 1e-4 rs4
1 5 A C 1.1 #NA rs5
1 6 A C 1.1 1e-9 rs6
""".replace(" ", "\t")
GLM = """#CHROM POS ID REF ALT A1 TEST BETA LOG10_P
1 1 rs1 G A A ADD 0.693147 9
1 2 rs2 T C T ADD 1.386294 400
1 3 rs3 A C C ADD 2.079442 4.3
1 4 rs4 C A A ADD 0.1 4
1 4 rs4 C A A AGE 0.1 30
""".replace(" ", "\t")
SCORE = COUNTS[:, :3] @ (np.log(2) * np.array([1, -2, 3]))


def write_bed(path, counts, people, alleles=None):
    alleles = alleles or ["AG"] * counts.shape[1]
    numbers = np.arange(counts.shape[1]) + 1
    properties = {"iid": list(map(str, people)), "sid": [f"rs{j}" for j in numbers]}
    properties |= {"chromosome": ["1"] * len(numbers), "bp_position": numbers}
    properties |= {"allele_1": [a for a, _ in alleles], "allele_2": [b for _, b in alleles]}
    to_bed(path, counts, properties)


def write_table(path, risk, rng):
    y = observe_at_visits(rng.exponential(np.exp(-risk)), np.full(len(risk), 12), 0.1, rng)
    table = {"person": np.arange(len(risk)), "L": y["left"], "R": y["right"]}
    pd.DataFrame(table).to_csv(path, index=False)


def spec(**genotypes):
    genotypes = {"file": "g.bed", "id": "person"} | genotypes
    return DatasetSpec(table="t.csv", left="L", right="R", genotypes=genotypes)


@pytest.fixture
def folder(tmp_path):
    write_table(tmp_path / "t.csv", np.zeros(N), np.random.default_rng(1))
    write_bed(tmp_path / "g.bed", COUNTS[::-1].copy(), [f"{j:03}" for j in range(N)][::-1], ALLELES)
    (tmp_path / "s.tsv.gz").write_bytes(gzip.compress(SSF.encode()))
    (tmp_path / "s.glm").write_text(GLM)
    return tmp_path


@pytest.mark.parametrize("gwas", ["s.tsv.gz", "s.glm"])
def test_thresholds_are_an_axis_and_the_risk_score_is_aligned(folder, gwas):
    strict, loose = spec(gwas=gwas, threshold=["1e-5", "1e-4"]).build(folder, 0)
    assert (strict.name, strict.columns) == ("t P<1e-05", ("rs1_A", "rs2_C", "grs"))
    test = loose.load("fold 1")[1]
    rows = test.groups.astype(int)
    np.testing.assert_array_equal(test.X, COUNTS[rows, :3])
    np.testing.assert_allclose(loose.load("fold 1", ("GRS",))[1].X["grs"], SCORE[rows], atol=1e-5)


def test_a_raw_file_is_joined_by_id_and_unmatched_people_are_counted(folder):
    people = np.random.default_rng(2).permutation(np.arange(3, N + 2))
    rows = [f"f {j} 0 0 1 -9 {COUNTS[j % N, 0]:g} {COUNTS[j % N, 1]:g}\n" for j in people]
    (folder / "g.raw").write_text("FID IID PAT MAT SEX PHENOTYPE rs1_A rs2_C\n" + "".join(rows))
    cohort, notes = spec(file="g.raw", gwas="s.glm", threshold=1e-5).cohort(
        folder, ["rs2_C", "grs"]
    )
    np.testing.assert_array_equal(cohort.X["rs2_C"], COUNTS[3:, 1])
    np.testing.assert_allclose(cohort.X["grs"], np.log(2) * COUNTS[3:, :2] @ [1, -2], atol=1e-5)
    assert "3 with no genotypes, and 2 with genotypes only" in " ".join(notes)


def test_a_missing_call_enters_the_score_at_the_training_mean(folder):
    counts = COUNTS.copy()
    counts[:, 0] = np.where(np.arange(N) % 3, counts[:, 0], np.nan)
    write_bed(folder / "g.bed", counts, range(N), ALLELES)
    (dataset,) = spec(gwas="s.glm", threshold=1e-5).build(folder, 0)
    train, test = dataset.load("fold 1", ("rs1_A", "rs2_C", "grs"))
    filled = test.X["rs1_A"].fillna(train.X["rs1_A"].mean())
    np.testing.assert_allclose(test.X["grs"], np.log(2) * (filled - 2 * test.X["rs2_C"]), atol=1e-5)


def test_new_genotypes_are_aligned_to_the_training_alleles(folder):
    columns = ["rs1_A", "rs3_G", "grs"]
    cohort, _, panel = spec(gwas="s.glm", threshold=1e-4).training(folder, columns)
    write_bed(folder / "new.bed", 2 - COUNTS, range(N), [pair[::-1] for pair in ALLELES])
    table, panel = read_table(folder / "t.csv"), json.loads(json.dumps(panel))
    frame, matched = read_panel(panel, table, "person", folder / "new.bed")
    assert matched.all()
    np.testing.assert_allclose(frame[columns], cohort.X)


def test_an_entry_ships_with_all_its_files(folder):
    entry = spec(gwas="s.glm", threshold=1e-5, grs="s.tsv.gz")
    names = [path.name for path in entry.files(folder)]
    assert names == ["t.csv", "g.bed", "g.bim", "g.fam", "s.glm", "s.tsv.gz"]
    before = entry.build(folder, 0)[0].fingerprint
    (folder / "job").mkdir()
    for name in names:
        shutil.move(folder / name, folder / "job")
    assert entry.relocated("job/{}".format).build(folder, 0)[0].fingerprint == before


def test_files_that_do_not_fit_are_refused(folder):
    with pytest.raises(InputError, match="No variant with P below"):
        (folder / "other.tsv").write_text("rsid\tA1\tp_value\nrs99\tA\t1e-9\n")
        spec(gwas="other.tsv", threshold=1e-5).build(folder, 0)
    for people, message in [([1] * N, "appears twice"), ([f"x{j}" for j in range(N)], "Nobody")]:
        write_bed(folder / "g.bed", COUNTS, people)
        with pytest.raises(InputError, match=message):
            spec().build(folder, 0)
    write_bed(folder / "g.bed", COUNTS, range(N))
    (folder / "g.bed").write_bytes((folder / "g.bed").read_bytes()[:-1])
    with pytest.raises(InputError, match="size doesn't fit"):
        spec().build(folder, 0)


def scanned(folder, effect):
    rng = np.random.default_rng(3)
    counts = rng.binomial(2, 0.3, (400, 2000)).astype(np.int8)
    write_table(folder / "t.csv", effect * (counts[:, 7] - 0.6), rng)
    write_bed(folder / "g.bed", counts, range(400))
    return spec(threshold=0.01).build(folder, 0)[0], counts


def test_the_scan_finds_a_real_effect(tmp_path):
    dataset, _ = scanned(tmp_path, 0.8)
    assert "rs8_A" in dataset.load("fold 1")[1].X


def test_with_deaths_the_scan_is_for_onset_and_says_so(tmp_path):
    rng = np.random.default_rng(3)
    counts = rng.binomial(2, 0.3, (400, 20)).astype(np.int8)
    write_table(tmp_path / "t.csv", 0.8 * (counts[:, 7] - 0.6), rng)
    write_bed(tmp_path / "g.bed", counts, range(400))
    table = pd.read_csv(tmp_path / "t.csv").assign(end=50, died=rng.integers(2, size=400))
    table.to_csv(tmp_path / "t.csv", index=False)
    deaths = {"end": "end", "died": "died", "keep": ["end"]}
    (dataset,) = spec(threshold=0.01).model_copy(update=deaths).build(tmp_path, 0)
    train, _ = dataset.load("fold 1")
    assert "rs8_A" in train.X
    assert train.y["died"].any()
    assert any("for onset alone" in note for note in dataset.notes)


def test_pure_noise_snps_score_no_better_than_no_covariates(tmp_path):
    dataset, counts = scanned(tmp_path, 0.0)
    leaked = counts[:, score_scan(counts, dataset.cohort.y) < 0.01]
    scores = []
    for split in dataset.splits:
        train, test = dataset.load(split)
        seen, unseen = (leaked[each.groups.astype(int)] for each in (train, test))
        fits = [
            (IntervalCox().fit(train.X, train.y), test.X),
            (Turnbull().fit(train.X, train.y), test.X),
            (IntervalCox().fit(seen, train.y), unseen),
        ]
        scores.append([evaluate(model, X, test.y, metrics=["nll"])["nll"] for model, X in fits])
    in_fold, no_covariates, chosen_on_all_rows = np.mean(scores, axis=0)
    assert chosen_on_all_rows < no_covariates < in_fold
