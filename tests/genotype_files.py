"""Writing small synthetic genotype files in each format."""

import numpy as np
import pandas as pd

VCF_HEADER = """##fileformat=VCFv4.3
##contig=<ID=chr1>
##contig=<ID=chr2>
##contig=<ID=chrX>
##FORMAT=<ID=GT,Number=1,Type=String,Description="Call">
##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">
##FORMAT=<ID=GP,Number=G,Type=Float,Description="Probabilities">
"""
VCF_COLUMNS = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]


def sites(*rows):
    """Variants, each given as "CHROMOSOME POSITION ID REF ALT"."""
    return pd.DataFrame(map(str.split, rows), columns=["chrom", "pos", "id", "ref", "alt"])


def write_genotypes(path, variants, counts, people):
    """Write each person's count or dosage of each ALT, in the format that the suffix names."""
    writers = {"bed": _bed, "pgen": _pgen, "bgen": _bgen, "raw": _raw}
    write = writers.get(path.name.partition(".")[2], _vcf)
    write(path, variants, np.asarray(counts, float), list(map(str, people)))
    return path


def write_vcf(path, people, records):
    """Write records given as their fields. A .vcf.gz or .bcf gets no index."""
    import cyvcf2

    lines = [[*VCF_COLUMNS, *people], *records]
    text = VCF_HEADER + "".join("\t".join(line) + "\n" for line in lines)
    plain = path if path.suffix == ".vcf" else path.with_name("draft.txt")
    plain.write_text(text)
    if plain != path:
        source = cyvcf2.VCF(str(plain))
        writer = cyvcf2.Writer(str(path), source, "wb" if path.suffix == ".bcf" else "wz")
        for record in source:
            writer.write_record(record)
        writer.close()
        plain.unlink()
    return path


def index_vcf(path):
    """Index a file as bcftools would, with the htslib inside cyvcf2."""
    import ctypes

    import cyvcf2

    shift = 14 if path.suffix == ".bcf" else 0
    assert ctypes.CDLL(cyvcf2.cyvcf2.__file__).bcf_index_build(bytes(path), shift) == 0


def write_pvar(path, variants, people):
    """Write the .pvar and .psam of a .pgen."""
    rows = variants.to_csv(sep="\t", index=False, header=False)
    path.with_suffix(".pvar").write_text(f"##source=test\n#CHROM\tPOS\tID\tREF\tALT\n{rows}")
    path.with_suffix(".psam").write_text("#IID\tSEX\n" + "".join(f"{p}\tNA\n" for p in people))


def _bed(path, variants, counts, people):
    from bed_reader import to_bed

    names = {"chromosome": "chrom", "sid": "id", "allele_1": "alt", "allele_2": "ref"}
    properties = {key: variants[name].tolist() for key, name in names.items()}
    properties |= {"iid": people, "bp_position": variants["pos"].astype(int).tolist()}
    to_bed(path, np.ascontiguousarray(counts), properties)


def _pgen(path, variants, counts, people):
    import pgenlib

    with pgenlib.PgenWriter(bytes(path), len(people), len(variants), dosage_present=True) as writer:
        for column in counts.T:
            writer.append_dosages(np.nan_to_num(column, nan=-9))
    write_pvar(path, variants, people)


def _bgen(path, variants, counts, people):
    from bgen import BgenWriter

    with BgenWriter(str(path), len(people), people) as writer:
        for v, column in zip(variants.itertuples(), counts.T, strict=True):
            chances = np.maximum(1 - np.abs(column[:, None] - [0, 1, 2]), 0)
            alleles = [v.ref, v.alt]
            writer.add_variant(
                v.id, v.id, f"0{v.chrom}", int(v.pos), alleles, chances, bit_depth=16
            )


def _raw(path, variants, counts, people):
    lead = {"FID": 0, "IID": people, "PAT": 0, "MAT": 0, "SEX": 0, "PHENOTYPE": -9}
    columns = pd.DataFrame(counts, columns=variants["id"] + "_" + variants["alt"])
    pd.DataFrame(lead).join(columns).to_csv(path, sep=" ", index=False, na_rep="NA")


def _vcf(path, variants, counts, people):
    def cell(count):
        return "./.:." if np.isnan(count) else f"{['0/0', '0/1', '1/1'][round(count)]}:{count:g}"

    records = [
        [f"chr{v.chrom}", v.pos, v.id, v.ref, v.alt, ".", ".", ".", "GT:DS", *map(cell, column)]
        for v, column in zip(variants.itertuples(), counts.T, strict=True)
    ]
    write_vcf(path, people, records)
    if path.suffix != ".vcf":
        index_vcf(path)
