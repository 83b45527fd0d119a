# ICODEN, tuned, on the cells of the paper's Table 1 that its printed design reproduces, and on
# its one-predictor example. docs/benchmarks/icoden.md has the results.
name: icoden-accuracy
datasets:
  - simulate: {scenario: [s1, s2], p: [20, 50, 300], n: 1000}
    split: {replicates: 5}
  - simulate: {scenario: example, n: 1000}
    split: {replicates: 5}
models:
  - {model: icoden, search: {trials: 32}}
  - cox-i
