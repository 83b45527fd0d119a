# The ICODEN paper's Figure 2: one binary predictor, whose two survival curves cross.
name: icoden-figure2
datasets:
  - simulate: {scenario: example, n: 1000}
    split: {replicates: 1}
models:
  - turnbull
  - {model: cox-i, params: {baseline: step}}
  - icoden-plus
  - {model: icoden, params: {recipe: paper}, search: {trials: 32}}
