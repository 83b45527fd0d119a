# Age at onset of dementia in ADNIMERGE.csv, in years since age 55, as in the ICODEN paper.
# Written from ADNI's data dictionaries, not tried on the file itself: check it against yours.
id: RID
time: EXAMDATE
status: DX
event: Dementia
event_free: [CN, MCI]
reversions: first-onset

age: AGE
origin: 55
# ADNI-GO enrolled nobody with dementia. In the other phases, prevalent cases are left-censored.
prevalent: left-censor
truncated: {COLPROT: ADNIGO}

covariates: [PTGENDER, PTEDUCAT, APOE4]
skip_absent: true   # an extract may lack some of these columns, or ADNI-GO's people
missing: {"*": [-1, -4]}
