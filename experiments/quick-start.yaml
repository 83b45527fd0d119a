# `make demo`: one of the ICODEN paper's simulations, and a real cohort seen through simulated visits.
name: quick-start
datasets:
  - simulate: {scenario: s4, p: 20, n: 1000}
    split: {replicates: 5}
  - example: gbsg2
    split: {folds: 3}
models:
  - cox-i
  - alasso
  - rf-r
  - icoden-plus
  - {model: icoden, search: {trials: 4}}
