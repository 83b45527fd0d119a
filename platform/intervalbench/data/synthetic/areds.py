"""A synthetic AREDS-like cohort, with the margins of the ICODEN paper's Table 4."""

from pathlib import Path

import numpy as np
import pandas as pd

from intervalbench.data.synthetic import follow_up
from intervalbench.data.synthetic.genome import BLOCK, make_genome, write_glm, write_ssf
from intervalbench.data.tables.writing import write_table

PEOPLE, EYES, EVENTS = 4394, 7803, 2080
SNPS_PASSING = {1e-7: 89, 1e-6: 162, 1e-5: 663, 1e-4: 1497}
RISK_SCORE_SNPS = 34
MEDIAN_ONSET = 17.0
BY_EYE = {
    "sex": {"Female": 4466, "Male": 3337},
    "education": {"high school or less": 2369, "more than high school": 5434},
    "smoking": {"never": 3623, "former": 3752, "current": 428},
    "phase": {"AREDS": 5015, "AREDS2": 2788},
}


def write(folder: Path, seed: int) -> None:
    """Write the table of eyes, the genotypes, the GWAS summary and the risk score into a folder."""
    rng = np.random.default_rng([seed, 2])
    eyes_each = follow_up.shuffled_counts({2: EYES - PEOPLE, 1: 2 * PEOPLE - EYES}, rng)
    person = np.repeat(np.arange(PEOPLE), eyes_each)
    eyes = pd.DataFrame({"id": person + 1, "eye": 1 + np.append(0, np.diff(person) == 0)})
    eyes["age"] = follow_up.clipped_normal(69.5, 6.2, 50, 90, PEOPLE, rng).round(1)[person]
    for name, levels in BY_EYE.items():
        order = rng.permutation(PEOPLE)
        level = np.searchsorted(np.cumsum(list(levels.values())), eyes_each[order].cumsum())
        eyes[name] = np.array(list(levels))[level[np.argsort(order)]][person]

    genome = make_genome(3000, 150, 1.0, rng)
    counts = genome.draw(PEOPLE, rng)
    # Both eyes share a frailty, so a split by eye instead of by person would leak information.
    risk = (genome.risk(counts) + rng.normal(0, 0.8, PEOPLE))[person]
    smoking = eyes["smoking"].map({"never": 0, "former": 0.25, "current": 0.7}).to_numpy()
    risk += 0.07 * (eyes["age"].to_numpy() - 69.5) + smoking
    risk -= 0.2 * (eyes["education"] == "more than high school").to_numpy()
    severity = (risk / risk.std() + rng.standard_normal(EYES)) / np.sqrt(2)
    eyes["severity"] = (4.0 + 3.2 * severity).round().clip(1, 8)

    onset = follow_up.onset_times(risk, 1.3, rng)
    onset *= MEDIAN_ONSET / np.median(onset)
    visits = follow_up.yearly_visits(PEOPLE, rng)[person]
    stay = rng.uniform(0.6, 1, PEOPLE)[person] * np.where(eyes["phase"] == "AREDS", 1, 0.5)
    left, right, _ = follow_up.observe(onset, visits, stay, EVENTS)
    eyes.insert(2, "left", left.round(3))
    eyes.insert(3, "right", right.round(3))

    write_table(eyes, folder / "synthetic_areds.csv")
    genome.write_bed(folder / "synthetic_areds.bed", range(1, PEOPLE + 1), counts, rng)
    summary = genome.gwas(SNPS_PASSING, rng)
    write_glm(summary, folder / "synthetic_areds_gwas.glm.linear")
    ranked = summary.sort_values("p", key=lambda p: p.astype(float))
    leading = ranked[~(ranked.index // BLOCK).duplicated()].head(RISK_SCORE_SNPS)
    write_ssf(leading, folder / "synthetic_areds_grs.tsv")
