# Every model on all four scenarios, from 20 to 1497 predictors, and at every SNP threshold of the
# synthetic stand-in cohorts. This is a job for a cluster: on a laptop, try --replicates 1 --trials 0.
# `xgboost` needs the extra of that name.
name: full-benchmark
datasets:
  - simulate: {scenario: [s1, s2, s3, s4], p: [20, 50, 300], n: 1000}
    split: {replicates: 100}
  # As printed, the design carries no information at p = 1497.
  - simulate: {scenario: [s1, s2, s3, s4], p: [20, 89, 162, 663, 1497], n: 1000, calibrated: true}
    split: {replicates: 100}
  - table: synthetic:adni.csv
    left: left
    right: right
    entry: entry
    group: RID
    genotypes:
      file: synthetic:adni.bed
      gwas: synthetic:adni_gwas.tsv.gz
      threshold: [1e-5, 1e-4, 2e-4]
    split: {folds: 5}
  - table: synthetic:areds.csv
    left: left
    right: right
    group: id
    predictors: [age, sex, education, smoking]
    genotypes:
      file: synthetic:areds.bed
      gwas: synthetic:areds_gwas.glm.linear
      threshold: [1e-7, 1e-6, 1e-5, 1e-4]
    split: {folds: 5}
models:
  - turnbull
  - cox-i
  - cox-ridge
  - alasso
  - weibull
  - icoden-plus
  - {model: icoden, search: {trials: 32}}
  - {model: bpnet, search: {trials: 32}}
  - {model: rf-r, search: {trials: 8}}
  - {model: rf-i, search: {trials: 8}}
  - {model: xgboost, search: {trials: 8}}
  - {model: gb-midpoint, search: {trials: 8}}
