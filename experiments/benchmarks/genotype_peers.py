"""What a user would write with each format's own library, for genotypes.py to time.

    python genotype_peers.py GENOTYPES SUMMARY

It finds variants by id or position alone, checks no alleles and computes no risk score.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd


def read_bed(path: Path, wanted: pd.DataFrame) -> pd.DataFrame:
    from bed_reader import open_bed

    bed = open_bed(path, num_threads=1)
    return pd.DataFrame(bed.read(np.s_[:, pd.Index(bed.sid).isin(wanted["ID"])]), bed.iid)


def read_pgen(path: Path, wanted: pd.DataFrame) -> pd.DataFrame:
    from pgenlib import PgenReader

    people, sites = (pd.read_csv(path.with_suffix(each), sep="\t") for each in (".psam", ".pvar"))
    records = np.flatnonzero(sites["ID"].isin(wanted["ID"])).astype(np.uint32)
    dosages = np.empty((len(records), len(people)), np.float32)
    PgenReader(bytes(path)).read_dosages_list(records, dosages)
    return pd.DataFrame(dosages.T, people["#IID"])


def read_bgen(path: Path, wanted: pd.DataFrame) -> pd.DataFrame:
    from bgen import BgenReader

    reader = BgenReader(str(path), delay_parsing=True)
    people = pd.read_csv(path.with_suffix(".sample"), sep=" ", skiprows=[1])["ID_2"]
    places = wanted[["CHROM", "GENPOS"]].itertuples(index=False)
    dosages = [record.alt_dosage for c, p in places for record in reader.fetch(str(c), p, p)]
    return pd.DataFrame(np.array(dosages).T, people)


def read_vcf(path: Path, wanted: pd.DataFrame) -> pd.DataFrame:
    from cyvcf2 import VCF

    reader = VCF(str(path))
    places = wanted[["CHROM", "GENPOS"]].itertuples(index=False)
    dosages = [record.format("DS")[:, 0] for c, p in places for record in reader(f"{c}:{p}-{p}")]
    return pd.DataFrame(np.array(dosages).T, reader.samples)


if __name__ == "__main__":
    file, summary = Path(sys.argv[1]), pd.read_csv(sys.argv[2], sep=" ")
    chosen = summary[summary["LOG10P"] > 4]
    read = {".bed": read_bed, ".pgen": read_pgen, ".bgen": read_bgen}.get(file.suffix, read_vcf)
    counts = read(file, chosen)
    assert counts.shape[1] == len(chosen)
    pd.read_csv("people.csv").join(counts, on="id")
