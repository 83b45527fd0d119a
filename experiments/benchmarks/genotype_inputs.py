"""Large synthetic genotype files in each format, for genotypes.py.

The variants take their genotypes in turn from a small pool, each of which is compressed once. That
makes the files quick to write, and no quicker to read.
"""

import ctypes
import sqlite3
import struct
import zlib
from collections.abc import Iterator
from contextlib import closing
from itertools import cycle
from pathlib import Path

import cyvcf2
import numpy as np
import pandas as pd
import pgenlib

PEOPLE, VARIANTS, CHOSEN, POOL = 8000, 500_000, 1497, 50
IDS = [f"P{j}" for j in range(PEOPLE)]
RNG = np.random.default_rng(0)
CALLS = RNG.binomial(2, RNG.uniform(0.02, 0.5, (POOL, 1)), (POOL, PEOPLE))
# As in well-imputed data, a tenth of the dosages are not whole numbers.
DOUBT = (RNG.random(CALLS.shape) < 0.1) * RNG.uniform(0, 0.4, CALLS.shape)
DOSAGES = np.abs(CALLS - DOUBT).round(2)
WANTED = np.sort(RNG.choice(VARIANTS, CHOSEN, replace=False))


def variants(dense: bool) -> pd.DataFrame:
    """One every 5,000 bases of 22 chromosomes, or if ``dense`` every 100 bases of one."""
    number = np.arange(VARIANTS)
    chromosome, rank = np.divmod(number, VARIANTS if dense else -(-VARIANTS // 22))
    columns = {"CHROM": chromosome + 1, "POS": (rank + 1) * (100 if dense else 5000)}
    return pd.DataFrame(columns).assign(ID=[f"rs{j}" for j in number], REF="G", ALT="A")


def write_table(path: Path) -> None:
    left = RNG.integers(0, 10, PEOPLE)
    right = np.where(RNG.random(PEOPLE) < 0.5, left + 1, np.inf)
    table = {"id": RNG.permutation(IDS), "left": left, "right": right}
    pd.DataFrame(table).to_csv(path, index=False)


def write_summary(path: Path, sites: pd.DataFrame) -> None:
    """In REGENIE's format."""
    logged = RNG.uniform(0, 3, VARIANTS).round(4)
    logged[WANTED] = 6
    summary = sites.rename(columns={"POS": "GENPOS", "REF": "ALLELE0", "ALT": "ALLELE1"})
    summary = summary.assign(TEST="ADD", BETA=RNG.normal(size=VARIANTS).round(5), LOG10P=logged)
    summary.to_csv(path, sep=" ", index=False)


def write_bed(path: Path, sites: pd.DataFrame) -> None:
    codes = np.array([3, 2, 0], np.uint8)[CALLS].reshape(POOL, -1, 4)
    pool = (codes << np.arange(0, 8, 2, dtype=np.uint8)).sum(axis=2, dtype=np.uint8).tobytes()
    with path.open("wb") as file:
        file.writelines([b"\x6c\x1b\x01", *[pool] * (VARIANTS // POOL)])
    bim = sites.assign(CM=0)[["CHROM", "ID", "CM", "POS", "ALT", "REF"]]
    bim.to_csv(path.with_suffix(".bim"), sep="\t", index=False, header=False)
    path.with_suffix(".fam").write_text("".join(f"0 {each} 0 0 0 -9\n" for each in IDS))


def write_pgen(path: Path, sites: pd.DataFrame) -> None:
    pool = DOSAGES.astype(np.float32)
    with pgenlib.PgenWriter(bytes(path), PEOPLE, VARIANTS, dosage_present=True) as writer:
        for _ in range(VARIANTS // POOL):
            writer.append_dosages_batch(pool)
    path.with_suffix(".pvar").write_text("#" + sites.to_csv(sep="\t", index=False))
    path.with_suffix(".psam").write_text("\n".join(["#IID", *IDS, ""]))


def write_vcf(path: Path, sites: pd.DataFrame) -> None:
    def text(calls: np.ndarray, dosages: np.ndarray) -> bytes:
        spelt = np.array(["0/0", "0/1", "1/1"])[calls]
        return "".join(f"\t{c}:{d:g}" for c, d in zip(spelt, dosages, strict=True)).encode() + b"\n"

    starts = (f"{c}\t{p}\t{i}\tG\tA\t.\t.\t.\tGT:DS".encode() for c, p, i, *_ in sites.to_numpy())
    _write_indexed(path, _vcf_header(), starts, list(map(text, CALLS, DOSAGES, strict=True)))


def write_bcf(path: Path, sites: pd.DataFrame) -> None:
    pairs = np.array([[2, 2], [2, 4], [4, 4]], np.int8)[CALLS]
    pool = [
        b"\x11\x01\x21" + calls.tobytes() + b"\x11\x02\x15" + dosages.astype("<f4").tobytes()
        for calls, dosages in zip(pairs, DOSAGES, strict=True)
    ]

    def start(chromosome: int, position: int, name: str) -> bytes:
        site = struct.pack(
            "<3i3I", chromosome - 1, position - 1, 1, 0x7F800001, 2 << 16, 2 << 24 | PEOPLE
        )
        site += bytes([len(name) << 4 | 7]) + name.encode() + b"\x17G\x17A\x00"
        return struct.pack("<2I", len(site), len(pool[0])) + site

    header = _vcf_header() + b"\0"
    starts = (start(*row[:3]) for row in sites.to_numpy())
    _write_indexed(path, b"BCF\2\2" + struct.pack("<I", len(header)) + header, starts, pool)


def write_bgen(path: Path, sites: pd.DataFrame) -> None:
    """Layout 2, with 8-bit probabilities and zlib, as UK Biobank's files have."""

    def probabilities(dosages: np.ndarray) -> bytes:
        stored = np.rint(255 * np.maximum(1 - np.abs(dosages[:, None] - [0, 1]), 0)).astype(int)
        stored[:, 1] = np.minimum(stored[:, 1], 255 - stored[:, 0])
        plain = struct.pack("<IH2B", PEOPLE, 2, 2, 2) + b"\2" * PEOPLE + b"\0\x08"
        plain += stored.astype(np.uint8).tobytes()
        packed = zlib.compress(plain)
        return struct.pack("<2I", len(packed) + 4, len(plain)) + packed

    rows = []
    with path.open("wb") as file:
        file.write(struct.pack("<4I4sI", 20, 20, VARIANTS, PEOPLE, b"bgen", 1 | 2 << 2))
        pool = cycle(map(probabilities, DOSAGES))
        for (chromosome, position, name, *_), block in zip(sites.to_numpy(), pool, strict=False):
            names = (each.encode() for each in ("", name, str(chromosome)))
            record = b"".join(struct.pack("<H", len(each)) + each for each in names)
            record += struct.pack("<IHIcIc", position, 2, 1, b"G", 1, b"A") + block
            rows.append((str(chromosome), position, name, 2, "G", "A", file.tell(), len(record)))
            file.write(record)
    with closing(sqlite3.connect(f"{path}.bgi")) as index, index:
        index.execute(
            "CREATE TABLE Variant (chromosome TEXT, position INT, rsid TEXT, "
            "number_of_alleles INT, allele1 TEXT, allele2 TEXT, file_start_position INT, "
            "size_in_bytes INT, PRIMARY KEY (chromosome, position, rsid, allele1, allele2, "
            "file_start_position)) WITHOUT ROWID"
        )
        index.executemany("INSERT INTO Variant VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
    people = "".join(f"0 {each} 0\n" for each in IDS)
    path.with_suffix(".sample").write_text(f"ID_1 ID_2 missing\n0 0 0\n{people}")


def _vcf_header() -> bytes:
    lines = [
        "##fileformat=VCFv4.3",
        '##FILTER=<ID=PASS,Description="Passed">',
        *(f"##contig=<ID={k}>" for k in range(1, 23)),
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Call">',
        '##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">',
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *IDS]),
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def _write_indexed(path: Path, header: bytes, starts: Iterator[bytes], pool: list[bytes]) -> None:
    with path.open("wb") as file:
        file.write(_bgzf(header))
        for start, rest in zip(starts, cycle(map(_bgzf, pool))):
            file.write(_bgzf(start, level=0) + rest)
        file.write(_bgzf(b""))
    shift = 14 if path.suffix == ".bcf" else 0
    assert ctypes.CDLL(cyvcf2.cyvcf2.__file__).bcf_index_build(bytes(path), shift) == 0


def _bgzf(content: bytes, level: int = 6) -> bytes:
    """The blocks that bgzip would write."""
    blocks = []
    for start in range(0, len(content) or 1, 0xFF00):
        part = content[start : start + 0xFF00]
        packed = zlib.compress(part, level, wbits=-15)
        blocks.append(
            b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\6\0BC\2\0" + struct.pack("<H", len(packed) + 25)
        )
        blocks.append(packed + struct.pack("<2I", zlib.crc32(part), len(part)))
    return b"".join(blocks)


FILES = {
    "g.bed": write_bed,
    "g.pgen": write_pgen,
    "g.bgen": write_bgen,
    "g.bcf": write_bcf,
    "g.vcf.gz": write_vcf,
    "dense.vcf.gz": write_vcf,
}


def summary_of(name: str) -> str:
    return f"{name.partition('.')[0]}.regenie"


def write_inputs(folder: Path, name: str) -> None:
    """Write one of ``FILES`` and what goes with it, unless an earlier run finished doing so."""
    if (done := folder / f"{name}.done").exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    sites = variants(dense=name.startswith("dense"))
    write_table(folder / "people.csv")
    write_summary(folder / summary_of(name), sites)
    (folder / f"{name}.bgi").unlink(missing_ok=True)
    FILES[name](folder / name, sites)
    done.touch()
