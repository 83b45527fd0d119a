"""Which column of a file of summary statistics holds what."""

from collections.abc import Mapping

from intervalbench.data.tables.spelling import name_key
from intervalbench.errors import InputError, unknown

USUAL_NAMES = {
    "id": ("hm_rsID", "rsid", "ID", "SNP", "MarkerID", "SNPID", "MarkerName", "variant_id"),
    "chromosome": ("hm_chr", "chromosome", "CHROM", "CHR", "chr_name"),
    # GENPOS is REGENIE's position, but BOLT's genetic distance, which comes with a BP.
    "position": ("hm_pos", "base_pair_location", "POS", "BP", "chr_position", "position", "GENPOS"),
    "effect_allele": ("effect_allele", "A1", "EA"),
    "other_allele": ("other_allele", "OMITTED", "A2", "NEA", "non_effect_allele"),
    "beta": ("beta", "effect_weight"),
    "odds_ratio": ("odds_ratio", "OR"),
    "hazard_ratio": ("hazard_ratio", "HR"),
    "p": ("p_value", "P", "pval", "P_BOLT_LMM", "P_BOLT_LMM_INF", "P_LINREG"),
    "minus_log10_p": ("neg_log_10_p_value", "LOG10P", "NEG_LOG10_P"),
    "test": ("TEST",),
}
"""The roles that a user may name a column for, each with its usual names, the best first."""
UNUSABLE_FLAGS = ("is_haplotype", "is_diplotype", "is_interaction")
_OTHER_NAMES = {
    "ref": ("REF",),
    "alt": ("ALT",),
    "inferred_allele": ("hm_inferOtherAllele",),
    **{flag: (flag,) for flag in ("is_dominant", "is_recessive", *UNUSABLE_FLAGS)},
}
_SPECIAL_ALLELES = {
    # Allele1 is the effect allele in some tools and the other allele in others, so it is only
    # read beside a column that shows which tool wrote the file.
    "ALLELE0": ("ALLELE1", "ALLELE0"),  # REGENIE and BOLT-LMM
    "AF_Allele2": ("Allele2", "Allele1"),  # SAIGE
    "AC_Allele2": ("Allele2", "Allele1"),
    "Tstat": ("Allele2", "Allele1"),
    "MarkerID": ("Allele2", "Allele1"),
    "effect_weight": ("effect_allele", "reference_allele"),  # The PGS Catalog's first format
}
EFFECTS = ("beta", "odds_ratio", "hazard_ratio")
P_VALUES = ("p", "minus_log10_p")


def find_columns(
    header: list[str], named: Mapping[str, str], source: str, key: str
) -> dict[str, int]:
    """The number of the column that has each role. The user's ``named`` columns come first.

    ``key`` is the setting that names columns, for messages.
    """
    numbers = {name_key(name): j for j, name in reversed(list(enumerate(header)))}
    chosen = {}
    for role, name in named.items():
        if name not in header and name_key(name) not in numbers:
            raise unknown(f"column of {source}", name, header)
        chosen[role] = header.index(name) if name in header else numbers[name_key(name)]
    usual = USUAL_NAMES | _OTHER_NAMES
    for sign, (effect, other) in _SPECIAL_ALLELES.items():
        # SAIGE's own spelling of p.value tells its files from METAL's, which have P-value.
        if name_key(sign) in numbers or (sign == "Tstat" and "p.value" in header):
            usual["effect_allele"] += (effect,)
            usual["other_allele"] += (other,)
    # A named effect or P value also stands in for the other ways of giving one.
    settled = {*named, *(r for way in (EFFECTS, P_VALUES) if named.keys() & way for r in way)}
    for role, names in usual.items():
        found = [numbers[each] for each in map(name_key, names) if each in numbers]
        if role == "other_allele" and "effect_allele" in named:
            found += [numbers[each] for each in ("a1", "allele1", "allele2") if each in numbers]
        free = [j for j in found if role in _OTHER_NAMES or j not in chosen.values()]
        if free and role not in settled:
            chosen[role] = free[0]
        if role == "id" and len(free) > (role not in settled):
            chosen["second_id"] = free[role not in settled]
    if "id" not in chosen and not {"chromosome", "position"} <= chosen.keys():
        raise missing_column("the variants' ids or positions", "id", header, source, key)
    if "effect_allele" not in chosen:
        what = "the effect allele, without which a match can't be checked"
        raise missing_column(what, "effect_allele", header, source, key)
    return chosen


def missing_column(what: str, role: str, header: list[str], source: str, key: str) -> InputError:
    """The error for a role that no column is known to have."""
    listed = ", ".join(header[:30])[:400]
    return InputError(
        f"No column of {source} is known to hold {what}. Name it with `{key}: {{{role}: NAME}}` "
        f"or --{key.replace('_', '-')} {role}=NAME. The columns are: {listed}."
    )
