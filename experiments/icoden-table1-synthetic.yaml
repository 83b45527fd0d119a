# The last row of the ICODEN paper's Table 1: known outcomes on 375 given covariates, here those of
# the synthetic ADNI-like cohort. For ADNI's own, change the three paths.
# Cut it down with --replicates 3 --trials 8. Rank with `leaderboard --metric mse`.
name: icoden-table1-synthetic
datasets:
  - name: adni-like
    table: synthetic:adni_baseline.csv
    group: RID
    predictors: [AGE, PTGENDER, PTEDUCAT, APOE4]
    genotypes:
      file: synthetic:adni.bed
      gwas: synthetic:adni_gwas.tsv.gz
      threshold: 1e-4
    known_outcomes: {age: AGE, education: PTEDUCAT, sex: PTGENDER, carrier: APOE4, signal: 200, train: 1000}
    split: {replicates: 100}
models:
  - {model: icoden, params: {recipe: paper}, search: {trials: 32}}
  - {model: cox-i, params: {baseline: step}}
  - {model: alasso, params: {baseline: step}}
  - icoden-plus
