# The MCI paper's Figures 1 to 3 (IBS, P_within and P_before against K), on the synthetic NACC-like
# cohort: it says nothing about NACC itself. For that, change the path. Measures are selected inside
# each split; `intervalbench select` also has the paper's own protocol.
# Cut it down with --replicates 5.
name: mci-figures1-3
datasets:
  - table: synthetic:nacc.csv
    left: left
    right: right
    group: NACCID
    where: {FORMVER: [1, 2]}
    drop: FORMVER
    split: {monte_carlo: 2000, test_fraction: 0.1}
models:
  - model: cox-i
    params: {baseline: step}
    select: &sizes {k: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18]}
  - {model: rf-i, params: {baseline: step}, select: *sizes}
  - {model: rf-r, params: {baseline: step}, select: *sizes}
