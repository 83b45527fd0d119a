import gzip

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genotype_files import sites, write_genotypes
from intervalbench import read_genotypes
from intervalbench.data import limits
from intervalbench.data.genotypes import delimited
from intervalbench.data.genotypes.alleles import match_variants
from intervalbench.data.genotypes.panel import read_panel
from intervalbench.data.genotypes.summaries import SummaryReader
from intervalbench.data.genotypes.variants import variant_table
from intervalbench.data.tables import read_table
from intervalbench.datasets import DatasetSpec
from intervalbench.errors import InputError

N = 30
COUNTS = np.random.default_rng(0).binomial(2, 0.5, (N, 2)).astype(float)
FLIP = str.maketrans("ACGT", "TGCA")
# In each, A has an effect of 0.5 against G, at 1:100000.
WITH_P = {
    "regenie": "CHROM GENPOS ID ALLELE0 ALLELE1 TEST BETA LOG10P\n1 100000 x G A ADD 0.5 9\n"
    "1 200 rs2 T C ADD NA NA",
    "bolt": "SNP|CHR|BP|GENPOS|ALLELE1|ALLELE0|BETA|P_BOLT_LMM_INF|P_BOLT_LMM\n"
    "x|1|100000|0.01|A|G|0.5|0.1|1.0E-400",
    "saige": "CHR|POS|MarkerID|Allele1|Allele2|AC_Allele2|BETA|p.value|p.value.NA\n"
    "chr1|100000|x|G|A|9|0.5|1e-9|0.1",
    "saige, cut down": "CHR POS SNPID Allele1 Allele2 BETA p.value\n1 100000 rs1 G A 0.5 1e-9",
    "plink 1.9": " CHR   SNP      BP   A1   TEST  NMISS       OR       P \r\n"
    "   1   rs1  100000    A    ADD    900  1.64872   1e-09 \r\n"
    "   1   rs2     200    C    AGE    900        2   1e-30 \r\n",
    "plink 2, two alternatives": "#CHROM|POS|ID|REF|ALT|A1|OMITTED|TEST|BETA|P\n"
    "1|100000|rs1|G|T,A|A|T|ADD|0.5|1e-9\n1|100000|rs1|G|T,A|G|T|ADD|0.1|0.9",
    "saved by R": '"","CHR","BP","A1","A2","BETA","P"\n"1",1,1e+05,"a","g",0.5,1e-9\n\n',
    "places in ids": "MarkerName;EA;NEA;HR;Pval\nchr1:100000:G:A;A;G;1.64872;1e-9",
}
WEIGHTS = {
    "pgs": "###PGS CATALOG\n#format_version=2.0\nrsID|effect_allele|other_allele|effect_weight\n"
    "rs1|A|G|0.5",
    "harmonised": "#HmPOS_build=GRCh38\nchr_name|chr_position|effect_allele|effect_weight|"
    "is_haplotype|hm_rsID|hm_chr|hm_pos|hm_inferOtherAllele\n"
    "1|200|A|0.5|False||1|100000|G/T\n1|9|C|7|True||1|200|T",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_genotypes(
        tmp_path / "g.bed", sites("1 100000 rs1 G A", "1 200 rs2 T C"), COUNTS, range(N)
    )
    left = np.arange(N) % 5 + 1
    table = {"id": range(N), "L": left, "R": np.where(np.arange(N) % 3, left + 1.5, np.inf)}
    pd.DataFrame(table).to_csv(tmp_path / "t.csv", index=False)
    return tmp_path


def summary(folder, text):
    (folder / "s.gz").write_bytes(gzip.compress(text.replace("|", "\t").encode()))
    return "s.gz"


def trained(folder, columns, **genotypes):
    spec = DatasetSpec(table="t.csv", left="L", right="R", group="id", genotypes=genotypes)
    return spec.training(folder, columns)


def variants(*rows):
    """Each given as "ID POSITION ALLELE OTHER [REF]", with 0 for what is unknown."""
    names = ["id", "position", "allele", "other", "ref"]
    fields = [dict(zip(names, row.split(), strict=False)) for row in rows]
    return variant_table(pd.DataFrame(fields).assign(chromosome="1"))


@pytest.mark.parametrize("name", [*WITH_P, *WEIGHTS])
def test_each_tool_gives_the_same_effect_on_the_same_allele(folder, name):
    file = summary(folder, (WITH_P | WEIGHTS)[name])
    frame = read_genotypes("g.bed", gwas=file, threshold=1e-5 if name in WITH_P else None)
    assert list(frame) == ["rs1_A", "grs"]
    np.testing.assert_allclose(frame["grs"], 0.5 * COUNTS[:, 0], atol=1e-5)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ID A1 A2 TEST BETA\nrs1 A G DOM 0.5\nrs1 A G AGE 9", [0, 0.5, 0.5]),
        ("ID A1 A2 TEST BETA\nrs1 A G REC 0.5", [0, 0, 0.5]),
        ("ID A1 A2 TEST BETA\nrs1 G A DOM 0.5", [0, 0, -0.5]),
        ("ID A1 A2 TEST BETA\nrs1 A G DOMDEV 9\nrs1 A G ADD 0.5", [0, 0.5, 1]),
        ("rsID effect_allele effect_weight is_recessive\nrs1 G 0.5 True", [0, -0.5, -0.5]),
    ],
)
def test_dominant_and_recessive_weights_are_scored_as_such(folder, text, expected):
    cohort, _, panel = trained(folder, None, file="g.bed", grs=summary(folder, text), snps=False)
    np.testing.assert_array_equal(cohort.X["grs"], np.take(expected, COUNTS[:, 0].astype(int)))
    new = write_genotypes(folder / "new.vcf", sites("1 5 rs1 A G"), 2 - COUNTS[:, :1], range(N))
    frame, _ = read_panel(panel, read_table(folder / "t.csv"), "id", new, ["grs"])
    np.testing.assert_array_equal(frame["grs"], cohort.X["grs"])


def test_a_test_that_has_no_effect_of_an_allele_chooses_snps_but_gives_no_score(folder):
    file = summary(folder, "ID A1 TEST BETA P\nrs1 A HOM 1 1e-9\nrs2 C HET 1 1e-9")
    with pytest.raises(InputError, match=r"tests HOM, HET.*gwas_test"):
        read_genotypes("g.bed", gwas=file, threshold=1e-5)
    assert list(read_genotypes("g.bed", gwas=file, threshold=1e-5, gwas_test="het")) == ["rs2_C"]
    with pytest.raises(InputError, match=r"Unknown test in s\.gz 'ADD'"):
        read_genotypes("g.bed", gwas=file, threshold=1e-5, gwas_test="ADD")


def test_any_other_columns_can_be_named_and_the_effect_allele_is_never_guessed(folder):
    metal = summary(folder, "MarkerName Allele1 Allele2 Effect P-value\nrs1 g a 0.5 1e-9")
    keys = {"gwas": metal, "threshold": 1e-5}
    with pytest.raises(InputError, match=r"effect allele.*--gwas-columns effect_allele=.*Allele1"):
        read_genotypes("g.bed", **keys)
    for named in (
        "effect_allele=allele1, beta=Effect",
        {"effect_allele": "Allele1", "beta": "Effect"},
    ):
        frame = read_genotypes("g.bed", gwas_columns=named, **keys)
        np.testing.assert_array_equal(frame["grs"], -0.5 * COUNTS[:, 0])
    for named, message in [
        ({"beta": "Efect"}, "mean 'Effect'"),
        ({"bta": "Effect"}, "mean 'beta'"),
    ]:
        with pytest.raises(InputError, match=message):
            read_genotypes("g.bed", gwas_columns=named, **keys)


@pytest.mark.parametrize(
    ("text", "threshold", "message"),
    [
        (WEIGHTS["pgs"], 1e-5, "P values.*weights needs no `threshold`"),
        (WITH_P["bolt"], None, "needs a `threshold`"),
        ("ID A1 P\nrs1 A 3", 1e-5, "outside 0 to 1"),
        ("ID A1 P\nrs1 A", 1e-5, "can't be read as summary statistics"),
        ("ID A1 P\n", 1e-5, "no variants"),
        ("", 1e-5, "no rows"),
        ("ID A1 A2 P\nrs1 A C 1e-9", 1e-5, "No variant with P below.*1 with other alleles"),
        ("ID A1 P\nrs1 A 0.5", 1e-5, "No variant in .* has P below 1e-05"),
    ],
)
def test_a_summary_that_cannot_be_used_gets_a_message(folder, text, threshold, message):
    with pytest.raises(InputError, match=message):
        read_genotypes("g.bed", gwas=summary(folder, text), threshold=threshold)


def test_a_summary_that_plink_2_compressed_is_read(folder):
    with pa.output_stream(folder / "s.glm.linear.zst") as stream:
        stream.write(b"#CHROM\tPOS\tID\tA1\tBETA\tLOG10_P\n1\t100000\trs1\tA\t0.5\t9\n")
    frame = read_genotypes("g.bed", gwas="s.glm.linear.zst", threshold=1e-5)
    np.testing.assert_array_equal(frame["grs"], 0.5 * COUNTS[:, 0])


def test_summaries_are_streamed_and_refused_before_the_end_if_too_many_pass(folder, monkeypatch):
    monkeypatch.setattr(delimited, "BYTES_AT_A_TIME", 50)
    for k in (1, 2):
        rows = [f"  rs{k}{j:02}   A  {0.5 if j % 2 else 1e-9} \n" for j in range(50)]
        (folder / f"s{k}.assoc").write_text(" SNP  A1  P\n" + "".join(rows))
    assert SummaryReader(folder / "s*.assoc").read(1e-5)["id"].nunique() == 50
    monkeypatch.setattr(limits, "VARIANTS", 10)
    with pytest.raises(InputError, match=r"Too many variants chosen from s1\.assoc: at least 1\d,"):
        SummaryReader(folder / "s*.assoc").read(1e-5)


@pytest.mark.parametrize("kind", ["bed", "pgen", "vcf.gz"])
@pytest.mark.parametrize(("effect", "sign"), [("AT A", 1), ("A AT", -1)])
def test_an_insertion_and_a_deletion_at_one_position_keep_their_weights(folder, kind, effect, sign):
    pair = sites("2 500 2:500:A:AT A AT", "2 500 2:500:AT:A AT A")
    write_genotypes(folder / f"i.{kind}", pair, COUNTS, range(N))
    text = (
        "#CHROM POS ID REF ALT A1 BETA P\n2 500 rs11 A AT {} 0.5 1e-9\n2 500 rs12 AT A {} 0.2 1e-12"
    )
    file = summary(folder, text.format(*effect.split()))
    columns = ["2:500:A:AT_AT", "2:500:AT:A_A", "grs"]
    cohort, _, panel = trained(folder, columns, file=f"i.{kind}", gwas=file, threshold=1e-5)
    assert list(panel["weights"].values()) == [sign * 0.5, sign * 0.2]
    new = write_genotypes(folder / "n.pgen", pair.assign(id=".")[::-1], COUNTS[:, ::-1], range(N))
    frame, _ = read_panel(panel, read_table(folder / "t.csv"), "id", new)
    np.testing.assert_allclose(frame[columns], cohort.X)


@pytest.mark.parametrize(
    ("wanted", "file", "expected"),
    [
        ("rs1 5 C A", ["rs1 0 G 0", "rs1 0 C 0"], (1, False, False)),
        ("rs1 5 C A", ["rs1 5 G T", "x 5 A C"], (1, True, False)),
        ("rs1 5 C A", ["rs1 5 T G"], (0, True, True)),
        ("rs1 5 C 0", ["rs1 5 T 0"], (0, True, False)),
        ("rs1 5 C 0", ["rs1 5 G 0"], "ambiguous"),
        ("rs1 5 A 0", ["rs1 5 C A", "rs1 5 G A"], "ambiguous"),
        ("rs1 5 C A", ["rs1 5 G A"], "with other alleles or none"),
        ("rs1 5 0 0", ["rs1 5 G A"], "with other alleles or none"),
        ("rs1 5 AT A A", ["x 5 A AT AT"], "with other alleles or none"),
        ("rs1 5 C A", ["rs2 5 C A"], "not in the file"),
        ("rs1 5 C A", ["rs1 9 C A", "rs1 5 A C"], (1, True, False)),
        ("--- 5 C A", ["--- 8 C A", "--- 9 C A"], "not in the file"),
        ("--- 5 C A", ["--- 8 C A", "--- 9 C A", "rs1 5 C A"], (2, False, False)),
    ],
)
def test_an_exact_match_wins_and_a_doubtful_one_is_counted(wanted, file, expected):
    matches = match_variants(variants(wanted), variants(*file))
    if isinstance(expected, str):
        assert matches.found.empty and matches.counts() == f" Dropped: 1 {expected}."
    else:
        assert tuple(matches.found.loc[0, ["variant", "swapped", "flipped"]]) == expected


def test_positions_that_meet_by_chance_in_two_genome_builds_are_not_matched():
    wanted = variants(*(f". {j} A G" for j in range(1, 31)))
    others = [f"x{j} {j} A {'G' if j % 2 else 'C'}" for j in range(1, 31)]
    assert match_variants(wanted, variants(*others)).found.empty


CHANGES = st.tuples(
    st.sampled_from(["AC", "AG", "CT", "TG", "AT", "GC"]), st.booleans(), st.booleans()
)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(CHANGES, min_size=1, max_size=6))
def test_whatever_is_swapped_or_flipped_is_found_and_accounted_for(changes):
    ours, theirs = [], []
    for j, (pair, swap, flip) in enumerate(changes):
        ours.append(f"rs{j} {j + 1} {' '.join(pair)}")
        alleles = pair[::-1] if swap else pair
        theirs.append(f"rs{j} {j + 1} {' '.join(alleles.translate(FLIP) if flip else alleles)}")
    found = match_variants(variants(*ours), variants(*theirs[::-1])).found
    pairs, swaps, flips = map(np.array, zip(*changes, strict=True))
    plain = ~np.isin(pairs, ["AT", "GC"])
    assert found["variant"].tolist() == list(range(len(changes)))[::-1]
    np.testing.assert_array_equal(found["swapped"][plain], swaps[plain])
    np.testing.assert_array_equal(found["flipped"], flips & plain)
    np.testing.assert_array_equal(found["unsure"], ~plain & (flips & plain).any())


def test_raw_files_on_opposite_strands_are_aligned_if_both_alleles_are_known_or_refused(folder):
    write_genotypes(folder / "g.raw", sites("1 1 rs1 G A", "1 2 rs2 T C"), COUNTS, range(N))
    new = write_genotypes(folder / "n.raw", sites("1 1 rs1 C T", "1 2 rs2 A G"), COUNTS, range(N))
    with pytest.raises(InputError, match=r"2 ambiguous.*include-alt"):
        read_panel(trained(folder, None, file="g.raw")[2], read_table(folder / "t.csv"), "id", new)
    file = summary(folder, "ID A1 A2 P\nrs1 A G 1e-9\nrs2 T C 1e-9\nrs3 A G 1e-9\nrs4 A G NA")
    _, notes, panel = trained(folder, None, file="g.raw", gwas=file, threshold=1e-5)
    assert (
        "2 of the 3 variants with P below 1e-05 in s.gz are matched in g.raw. Of those matched: "
        "1 counted by the other allele. Dropped: 1 not in the file. "
        "Not used: 1 row(s) with no P value."
    ) in notes
    table = read_table(folder / "t.csv")
    np.testing.assert_array_equal(read_panel(panel, table, "id", new)[0], COUNTS)
    assert "2 flipped from the other strand" in table.notes[-1]
