# The ICODEN paper's Table 3, on the synthetic ADNI-like cohort: it says nothing about ADNI itself.
# For the real one, change the three paths. The table comes from
#   intervalbench prepare ADNIMERGE.csv --preset adnimerge-age --out adni.csv
# Cut it down with --replicates 2 --trials 8.
name: icoden-table3
datasets:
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
models:
  - {model: cox-i, label: APOE, params: {baseline: step}, columns: [APOE4, PTGENDER, PTEDUCAT]}
  - {model: cox-i, params: {baseline: step}}
  - {model: icoden, params: {recipe: paper}, search: {trials: 32}}
  - icoden-plus
