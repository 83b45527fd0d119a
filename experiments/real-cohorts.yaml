# The benchmark of docs/benchmarks/real-cohorts.md. It needs the `survset` and `xgboost` extras.
# The SurvSet cohorts are every one whose name begins with A to M, whose predictors don't vary over
# time, and that has at most 2,000 rows and at least 60 events. Their visits are simulated.
# paq1000 is left out because three of the rivals can't take its entry times.
name: real-cohorts
datasets:
  - public: [areds, cav, cosmesis, diabetes, paquid]
    split: &split {folds: 3, repeats: 2}
  - survset: [actg, cancer, colon, cost, d.oropha.rec, dataDIVAT2, dataOvarian1, diabetes, e1684,
              follic, GBSG2, hepatoCellular, LeukSurv, MCLcleaned]
    split: *split
  # These columns were recorded during follow-up, so they would give the outcome away.
  - {survset: grace, drop: [num_los, fac_revasc], split: *split}
  - {survset: mgus, drop: [num_pctime, fac_pcdx], split: *split}
  # These have 3,833 to 7,399 predictors, and take most of the time.
  - survset: [AML_Bull, chop, DBCD, DLBCL]
    split: {folds: 3}
models:
  - icoden-plus
  - stack
  - {model: icoden, search: {trials: 8}}
  - {model: xgboost, params: {n_folds: 3}, search: {trials: 8}}
  - {model: gb-midpoint, search: {trials: 8}}
  - cox-ridge
  - alasso
  - cox-i
  # The forests' own space tries up to all predictors at a split, which is too slow for thousands.
  - model: rf-i
    search: &leaves {trials: 4, space: {min_samples_leaf: [5, 12, 25, 50]}}
  - {model: rf-r, params: {n_estimators: 100}, search: *leaves}
