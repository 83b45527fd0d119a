# Six real, public cohorts, downloaded on the first run. `intervalbench datasets` credits them.
# Cut it down with --replicates 5 --trials 8. A model that can't take entry times skips paq1000.
name: public-cohorts
datasets:
  - public: [areds, paquid, paq1000, cav, diabetes, cosmesis]
    split: {folds: 5, repeats: 5}
models:
  - turnbull
  - weibull
  - cox-i
  - alasso
  - rf-i
  - rf-r
  - {model: icoden, search: {trials: 32}}
  - icoden-plus
