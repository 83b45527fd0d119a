# The MCI paper's Figures 1 to 3 (IBS, P_within and P_before against K) as a study for a cluster, on
# the synthetic NACC-like cohort: it says nothing about NACC itself. For that, change the path.
# Measures are selected inside each split. `intervalbench select` draws the figures, and also has
# the paper's own protocol. Cut it down with --replicates 5.
name: mci-figures1-3
datasets:
  - table: synthetic:nacc.csv
    left: left
    right: right
    group: NACCID
    drop: FORMVER
    split: {monte_carlo: 2000, test_fraction: 0.1}
models:
  - {model: cox-i, label: cox-i K=1, select: {k: 1}}
  - {model: cox-i, label: cox-i K=2, select: {k: 2}}
  - {model: cox-i, label: cox-i K=3, select: {k: 3}}
  - {model: cox-i, label: cox-i K=4, select: {k: 4}}
  - {model: cox-i, label: cox-i K=5, select: {k: 5}}
  - {model: cox-i, label: cox-i K=6, select: {k: 6}}
  - {model: cox-i, label: cox-i K=7, select: {k: 7}}
  - {model: cox-i, label: cox-i K=8, select: {k: 8}}
  - {model: cox-i, label: cox-i K=9, select: {k: 9}}
  - {model: cox-i, label: cox-i K=10, select: {k: 10}}
  - {model: cox-i, label: cox-i K=11, select: {k: 11}}
  - {model: cox-i, label: cox-i K=12, select: {k: 12}}
  - {model: cox-i, label: cox-i K=13, select: {k: 13}}
  - {model: cox-i, label: cox-i K=14, select: {k: 14}}
  - {model: cox-i, label: cox-i K=15, select: {k: 15}}
  - {model: cox-i, label: cox-i K=16, select: {k: 16}}
  - {model: cox-i, label: cox-i K=17, select: {k: 17}}
  - {model: cox-i, label: cox-i K=18, select: {k: 18}}
  - {model: rf-i, label: rf-i K=1, select: {k: 1}}
  - {model: rf-i, label: rf-i K=2, select: {k: 2}}
  - {model: rf-i, label: rf-i K=3, select: {k: 3}}
  - {model: rf-i, label: rf-i K=4, select: {k: 4}}
  - {model: rf-i, label: rf-i K=5, select: {k: 5}}
  - {model: rf-i, label: rf-i K=6, select: {k: 6}}
  - {model: rf-i, label: rf-i K=7, select: {k: 7}}
  - {model: rf-i, label: rf-i K=8, select: {k: 8}}
  - {model: rf-i, label: rf-i K=9, select: {k: 9}}
  - {model: rf-i, label: rf-i K=10, select: {k: 10}}
  - {model: rf-i, label: rf-i K=11, select: {k: 11}}
  - {model: rf-i, label: rf-i K=12, select: {k: 12}}
  - {model: rf-i, label: rf-i K=13, select: {k: 13}}
  - {model: rf-i, label: rf-i K=14, select: {k: 14}}
  - {model: rf-i, label: rf-i K=15, select: {k: 15}}
  - {model: rf-i, label: rf-i K=16, select: {k: 16}}
  - {model: rf-i, label: rf-i K=17, select: {k: 17}}
  - {model: rf-i, label: rf-i K=18, select: {k: 18}}
  - {model: rf-r, label: rf-r K=1, select: {k: 1}}
  - {model: rf-r, label: rf-r K=2, select: {k: 2}}
  - {model: rf-r, label: rf-r K=3, select: {k: 3}}
  - {model: rf-r, label: rf-r K=4, select: {k: 4}}
  - {model: rf-r, label: rf-r K=5, select: {k: 5}}
  - {model: rf-r, label: rf-r K=6, select: {k: 6}}
  - {model: rf-r, label: rf-r K=7, select: {k: 7}}
  - {model: rf-r, label: rf-r K=8, select: {k: 8}}
  - {model: rf-r, label: rf-r K=9, select: {k: 9}}
  - {model: rf-r, label: rf-r K=10, select: {k: 10}}
  - {model: rf-r, label: rf-r K=11, select: {k: 11}}
  - {model: rf-r, label: rf-r K=12, select: {k: 12}}
  - {model: rf-r, label: rf-r K=13, select: {k: 13}}
  - {model: rf-r, label: rf-r K=14, select: {k: 14}}
  - {model: rf-r, label: rf-r K=15, select: {k: 15}}
  - {model: rf-r, label: rf-r K=16, select: {k: 16}}
  - {model: rf-r, label: rf-r K=17, select: {k: 17}}
  - {model: rf-r, label: rf-r K=18, select: {k: 18}}
