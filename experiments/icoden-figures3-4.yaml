# The models behind the ICODEN paper's Figures 3 and 4, on the synthetic stand-in cohorts: they say
# nothing about ADNI or AREDS. For those, change the paths. `intervalbench subgroups` draws the
# figures. Cut it down with --trials 8.
name: icoden-figures3-4
datasets:
  - table: synthetic:adni.csv
    left: left
    right: right
    entry: entry
    group: RID
    genotypes: {file: "synthetic:adni.bed", gwas: "synthetic:adni_gwas.tsv.gz", threshold: 1e-5}
    split: {monte_carlo: 1, test_fraction: 0.2}
  - table: synthetic:areds.csv
    left: left
    right: right
    group: id
    predictors: [age, sex, education, smoking]
    genotypes: {file: "synthetic:areds.bed", gwas: "synthetic:areds_gwas.glm.linear", threshold: 1e-7}
    split: {monte_carlo: 1, test_fraction: 0.1}
models:
  - turnbull
  - {model: icoden, params: {recipe: paper}, search: {trials: 32}}
