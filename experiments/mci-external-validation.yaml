# The MCI paper's external validation, on synthetic NACC-like and ADNI-like cohorts: it says nothing
# about the real ones. For those, change the two paths. The tables come from `intervalbench prepare`
# with the presets nacc and adnimerge, once your MoCA crosswalk and ADNI tables are filled in.
name: mci-external-validation
datasets:
  - table: synthetic:nacc.csv
    left: left
    right: right
    group: NACCID
    predictors: [CDRSUM, MEMUNITS, TRAILB, NACCNE4S, VEG, REMDATES, NACCMMSE]
    split:
      external:
        - {name: version 3, where: {FORMVER: 3}}
        - {name: ADNI MCI, table: "synthetic:nacc_adni.csv", columns: {NACCID: RID}}
models:
  - {model: cox-i, params: {baseline: step}}
  - {model: rf-i, params: {baseline: step}}
  - {model: rf-r, params: {baseline: step}}
