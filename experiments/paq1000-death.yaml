# Dementia in the public Paq1000 cohort, analysed twice: with death as censoring, and allowing for it.
# Each data set is ranked by its own likelihood, and the two can't be compared. See docs/death.md.
name: paq1000-death
datasets:
  - public: [paq1000, paq1000-death]
    split: {folds: 5}
models:
  - cox-i  # It can't allow for death, so it is skipped on paq1000-death.
  - illness-death
  - {model: illness-death, label: illness-death weibull, params: {baseline: weibull}}
  - icoden
