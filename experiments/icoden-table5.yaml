# The ICODEN paper's Table 5, on the synthetic AREDS-like cohort: it says nothing about AREDS itself.
# For the real one, change the four paths. Cut it down with --replicates 2 --trials 8.
name: icoden-table5
datasets:
  - table: synthetic:areds.csv
    left: left
    right: right
    group: id
    # The paper leaves baseline severity out, since it would mask the differences between models.
    predictors: [age, sex, education, smoking]
    genotypes:
      file: synthetic:areds.bed
      gwas: synthetic:areds_gwas.glm.linear
      threshold: [1e-7, 1e-6, 1e-5, 1e-4]
      grs: synthetic:areds_grs.tsv
    split: {folds: 5}
models:
  - {model: cox-i, label: Non-genetic, params: {baseline: step}, columns: [age, sex, education, smoking]}
  - {model: cox-i, label: GRS, params: {baseline: step}, columns: [age, sex, education, smoking, grs]}
  - {model: cox-i, params: {baseline: step}}
  - {model: icoden, params: {recipe: paper}, search: {trials: 32}}
  - icoden-plus
