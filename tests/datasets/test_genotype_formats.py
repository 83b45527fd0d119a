import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

from genotype_files import index_vcf, sites, write_genotypes, write_pvar, write_vcf
from intervalbench import read_genotypes
from intervalbench.data import limits
from intervalbench.data.genotypes import scores, vcf
from intervalbench.data.genotypes.files import files_of
from intervalbench.data.genotypes.panel import read_panel
from intervalbench.data.tables import read_table
from intervalbench.datasets import DatasetSpec
from intervalbench.errors import InputError

N = 40
PEOPLE = [f"P{j}" for j in range(N)]
SITES = sites("1 100 rs1 G A", "1 200 rs2 T C", "1 90000 rs3 A C", "2 100 rs4 C T")
NAMES = ["rs1_A", "rs2_C", "rs3_C", "rs4_T"]
DOSAGES = np.random.default_rng(0).uniform(0, 2, (N, 4)).round(3)
DOSAGES[3, 0] = np.nan
GWAS = """rsid chromosome base_pair_location effect_allele other_allele beta p_value
rs1 1 100 A G 0.5 1e-9
rs2 1 200 C T 0.1 0.5
rs3 1 90000 A C 0.3 1e-9
rs4 2 100 T C 0.2 1e-9
"""
WEIGHTS = np.array([0.5, 0, -0.3, 0.2])
WITH_DOSAGES = ["pgen", "vcf", "vcf.gz", "bcf", "bgen", "raw"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gwas.txt").write_text(GWAS)
    left = np.arange(N) % 5 + 1
    table = {"id": PEOPLE, "L": left, "R": np.where(np.arange(N) % 3, left + 1.5, np.inf)}
    pd.DataFrame(table).to_csv(tmp_path / "t.csv", index=False)
    return tmp_path


def entry(file, **keys):
    return DatasetSpec(
        table="t.csv", left="L", right="R", group="id", genotypes={"file": file, **keys}
    )


def values(kind):
    return DOSAGES.round() if kind == "bed" else DOSAGES


def score(counts):
    return np.where(np.isnan(counts), np.nanmean(counts, axis=0), counts) @ WEIGHTS


@pytest.mark.parametrize("kind", ["bed", *WITH_DOSAGES])
def test_a_file_for_each_chromosome_with_people_in_any_order(folder, kind):
    counts = values(kind)
    write_genotypes(folder / f"chr2.{kind}", SITES[:3], counts[::-1, :3], PEOPLE[::-1])
    write_genotypes(folder / f"chr10.{kind}", SITES[3:], counts[1:, 3:], PEOPLE[1:])
    everything = read_genotypes("chr*", PEOPLE)
    assert list(everything) == NAMES and everything.loc["P0"].isna().all()
    np.testing.assert_allclose(everything[1:], counts[1:], atol=1e-4)
    for file in (f"chr*.{kind}", f"chr2.{kind},chr10.{kind}", [f"chr{{2..2}}.{kind}", "chr10*"]):
        spec = entry(file, gwas="gwas.txt", threshold=1e-5)
        cohort, notes = spec.cohort(folder, ["rs3_C", "grs"])
        np.testing.assert_allclose(cohort.X["rs3_C"], counts[1:, 2], atol=1e-4)
        np.testing.assert_allclose(cohort.X["grs"], score(counts[1:]), atol=1e-4)
        assert "1 people are in only some of the files" in " ".join(notes)


@pytest.mark.parametrize("kind", WITH_DOSAGES)
def test_dosages_stay_dosages_in_a_scan_a_saved_panel_and_new_rows(folder, kind, monkeypatch):
    # One variant is read at a time, and the first has only whole counts.
    monkeypatch.setattr(scores, "CELLS_AT_A_TIME", N)
    counts = np.column_stack([DOSAGES[:, 0].round(), DOSAGES[:, 1:]])
    write_genotypes(folder / "train.pgen", SITES, counts, PEOPLE)
    spec = entry("train.pgen", threshold=1, grs="gwas.txt")
    scanned, _, panel = spec.training(folder)
    np.testing.assert_allclose(scanned.X[NAMES], counts, atol=1e-4)
    scored, _, score_panel = spec.training(folder, ["grs"])
    turned = SITES.rename(columns={"ref": "alt", "alt": "ref"})[SITES.columns]
    new = write_genotypes(folder / f"new.{kind}", turned, 2 - counts[::-1], PEOPLE[::-1])
    for cohort, saved in ((scanned, panel), (scored, score_panel)):
        table, columns = read_table(folder / "t.csv"), list(cohort.X)
        frame, _ = read_panel(json.loads(json.dumps(saved)), table, "id", new, columns)
        np.testing.assert_allclose(frame[columns], cohort.X, atol=2e-4)
        assert "4 counted by the other allele" in " ".join(table.notes)


@pytest.mark.parametrize("kind", ["vcf.gz", "bcf", "bgen"])
@pytest.mark.parametrize("index", [True, False])
def test_ids_find_variants_whose_positions_are_from_another_build(folder, kind, index):
    moved = SITES.assign(pos=["200", "300", "400", "500"])
    path = write_genotypes(folder / f"g.{kind}", moved, DOSAGES, PEOPLE)
    if not index:
        files_of(path)[1].unlink()
    for threshold in (1e-5, 1):
        frame = read_genotypes(path, gwas="gwas.txt", threshold=threshold)
        np.testing.assert_allclose(frame["rs3_C"], DOSAGES[:, 2], atol=1e-4)
    assert list(frame) == [*NAMES, "grs"]


def test_only_the_wanted_records_of_an_indexed_vcf_are_decoded_and_only_once(folder, monkeypatch):
    path = write_genotypes(folder / "g.vcf.gz", SITES, DOSAGES, PEOPLE)
    decoded, decode = [], vcf._alt_dosages
    monkeypatch.setattr(vcf, "_alt_dosages", lambda r, n: decoded.append(r.ID) or decode(r, n))
    kept = read_genotypes(path, gwas="gwas.txt", threshold=1e-5)
    assert decoded == ["rs1", "rs3", "rs4"]
    monkeypatch.setattr(vcf, "KEPT_DOSAGES", 0)
    pd.testing.assert_frame_equal(read_genotypes(path, gwas="gwas.txt", threshold=1e-5), kept)


@pytest.mark.parametrize("name", ["g.vcf", "g.vcf.gz", "g.bcf"])
def test_vcf_calls_dosages_probabilities_and_haploid_people(folder, name):
    records = [
        "chr1 5 rs1 A C,G . . . GT 0/1 1|2 2/2 ./1",
        "chr1 5 . AT A . . . GT:DS 0/1:0.75 1/1 ./.:0.5 ./.:.",
        "chr1 6 rs3 T C,G . . . GT:GP 0/1:0,0.5,0,0.25,0,0.25 0/0:0,30,90,90,90,90 0/2:. ./.:.",
        "chr2 7 rs6 A G . . . GT:DS .:0.25 0/0:0 0/1:1 1/1:2",
        "chrX 9 rs4 A G . . . GT:DS 1:0.75 0:0 0/1:1.25 1",
        # PLINK 2 writes a doubtful haploid call as a lone dot beside its dosage.
        "chrX 10 rs7 A G . . . GT:DS .:0.25 .:. ./.:0.25 1:1",
        "chrX 11 rs8 A G . . . GT:GP .:0.75,0.25 1:0,1 0/1:0.25,0.75,0 .",
    ]
    path = write_vcf(folder / name, ["0_a", "0_b", "0_c", "0_d"], map(str.split, records))
    if name != "g.vcf":
        index_vcf(path)
    expected = {
        "rs1_C": [1, 1, 0, np.nan],
        "rs1_G": [0, 1, 2, np.nan],
        "1:5_A": [0.75, 2, 0.5, np.nan],
        "rs3_C": [0.5, 0, 0, np.nan],
        "rs3_G": [0.75, 0, 1, np.nan],
        "rs6_G": [0.25, 0, 1, 2],
        "rs4_G": [1.5, 0, 1.25, 2],
        "rs7_G": [0.5, np.nan, 0.25, 2],
        "rs8_G": [0.5, 2, 0.75, np.nan],
    }
    frame = read_genotypes(path, list("abcd"))
    pd.testing.assert_frame_equal(frame, pd.DataFrame(expected, list("abcd"), dtype="float32"))
    (folder / "w.txt").write_text("CHR POS A1 A2 BETA\n1 5 G A 1\n1 5 A AT 10\n23 9 G A 100\n")
    chosen = read_genotypes(path, list("abc"), gwas="w.txt")
    assert chosen["grs"].tolist() == [157.5, 21, 132]


def test_several_alleles_at_a_site_of_a_pgen_and_a_bgen(folder):
    import pgenlib
    from bgen import BgenWriter

    people, calls = list("abc"), np.array([0, 1, 1, 2, 2, 2], np.int32)
    with pgenlib.PgenWriter(b"g.pgen", 3, 1, allele_ct_limit=3) as writer:
        writer.append_alleles(calls, allele_ct=3)
    write_pvar(folder / "g.pgen", sites("1 5 rs1 A C,G"), people)
    chances = {False: np.eye(6)[[1, 4, 5]], True: np.eye(3)[calls].reshape(3, 6)}
    for phased, each in chances.items():
        with BgenWriter(f"{phased}.bgen", 3) as writer:
            writer.add_variant("", "rs1", "1", 5, list("ACG"), each, phased=phased)
        with pytest.raises(InputError, match=f"sample file to {phased}.sample"):
            read_genotypes(f"{phased}.bgen")
        sample = folder / ("True_s3.sample" if phased else "False.sample")
        sample.write_text("ID_1 ID_2 missing\n0 0 0\nf a 0\nf b 0\nf c 0\n")
    for name in ("g.pgen", "False.bgen", "True.bgen"):
        frame = read_genotypes(name, people)
        assert frame.to_dict("list") == {"rs1_C": [1, 1, 0], "rs1_G": [0, 1, 2]}


@pytest.mark.parametrize(
    ("kind", "companions"),
    [("pgen", ["pvar", "psam"]), ("vcf.gz", ["vcf.gz.tbi"]), ("bgen", ["bgen.bgi"])],
)
def test_an_entry_with_a_pattern_ships_with_every_file(folder, kind, companions):
    for k, part in ((1, np.s_[:3]), (2, np.s_[3:])):
        write_genotypes(folder / f"c{k}.{kind}", SITES[part], DOSAGES[:, part], PEOPLE)
    spec = entry(f"c{{1..2}}.{kind}")
    names = [path.name for path in spec.files(folder)]
    assert names == ["t.csv", *(f"c{k}.{end}" for k in (1, 2) for end in (kind, *companions))]
    before = spec.build(folder, 0)[0].fingerprint
    (folder / "job").mkdir()
    for name in names:
        shutil.move(name, "job")
    assert spec.relocated("job/{}".format).build(folder, 0)[0].fingerprint == before


@pytest.mark.parametrize("kind", ["bed", *WITH_DOSAGES])
def test_a_damaged_file_gets_one_message(folder, kind, capfd):
    path = write_genotypes(folder / f"g.{kind}", SITES, values(kind), PEOPLE)
    whole = path.read_bytes()
    for content in (whole[: len(whole) * 4 // 5 - 9], b"not genotypes\n", b""):
        path.write_bytes(content)
        for keys in ({}, {"gwas": "gwas.txt", "threshold": 1}):
            with pytest.raises(InputError, match=f"g.{kind} can't be read as genotypes"):
                read_genotypes(path, **keys)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("kind", "name"), [("pgen", "pgenlib"), ("vcf", "cyvcf2"), ("bgen", "bgen")]
)
def test_a_missing_library_is_named_with_its_extra(folder, kind, name, monkeypatch):
    path = write_genotypes(folder / f"g.{kind}", SITES, DOSAGES, PEOPLE)
    monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(InputError, match=rf"needs the {name} package.*intervalbench\[genotypes\]"):
        read_genotypes(path)


def test_limits_apply_to_predictors_but_not_to_the_variants_of_a_score(folder, monkeypatch):
    write_genotypes(folder / "g.pgen", SITES, DOSAGES, PEOPLE)
    monkeypatch.setattr(limits, "COLUMNS", 3)
    with pytest.raises(InputError, match=r"Too many SNPs.*snps: false"):
        entry("g.pgen", grs="gwas.txt").build(folder, 0)
    (dataset,) = entry("g.pgen", grs="gwas.txt", snps=False).build(folder, 0)
    assert (dataset.p, list(dataset.load("fold 1")[0].X)) == (1, ["grs"])
    with pytest.raises(InputError, match=r"There is no file .*g2\.pgen"):
        entry("g{2..3}.pgen").build(folder, 0)


@pytest.mark.parametrize(
    ("kind", "limit", "what"),
    [
        ("bed", "VARIANTS_IN_A_FILE", "rows in g.bim"),
        ("pgen", "ROWS", "rows in g.psam"),
        ("bgen", "ROWS", "people in g.bgen"),
        ("vcf", "COLUMNS", "SNPs for 40 people in g.vcf"),
    ],
)
def test_a_file_past_a_limit_is_refused(folder, monkeypatch, kind, limit, what):
    path = write_genotypes(folder / f"g.{kind}", SITES, values(kind), PEOPLE)
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match=f"Too many {what}"):
        read_genotypes(path)


def test_data_sets_hash_as_in_the_first_release_so_that_its_stores_resume(folder):
    # These counts and outcomes use no random numbers, which may change with NumPy's version.
    counts = np.where(np.arange(N * 4) % 17, np.arange(N * 4) % 7 % 3, np.nan).reshape(N, 4)
    write_genotypes(folder / "g.bed", SITES, counts, PEOPLE)
    released = {
        "2d627a1e88d1706afedd12afaee6107d": {},
        "b6e22fd5aff072ffa104a2dab0d11b2c": {"threshold": 0.5},
        "99354d0823267b2a33fd10c8f95b8e22": {"gwas": "gwas.txt", "threshold": 1e-5},
        "48359947ef38e61eee221241f98071a8": {"gwas": "gwas.txt", "threshold": 1, "grs": 1e-5},
    }
    for content, keys in released.items():
        assert entry("g.bed", **keys).build(folder, 0)[0].snps.content() == content


def test_a_panel_as_the_first_release_saved_it_is_still_read(folder):
    variants = {"rs1_G": ["rs1", "1:100", "G", "A"], "MT:7_C": [".", "MT:7", "C", "T"]}
    panel = {"variants": variants, "weights": {"rs1_G": 2.0}, "means": {"rs1_G": 0.25}}
    new = sites("1 100 rs1 G A", "26 7 . T C")
    path = write_genotypes(folder / "g.pgen", new, DOSAGES[:, :2], PEOPLE)
    frame, _ = read_panel(panel, read_table(folder / "t.csv"), "id", path)
    np.testing.assert_allclose(frame["MT:7_C"], DOSAGES[:, 1], atol=1e-4)
    np.testing.assert_allclose(
        frame["grs"], np.nan_to_num(4 - 2 * DOSAGES[:, 0], nan=0.5), atol=2e-4
    )
