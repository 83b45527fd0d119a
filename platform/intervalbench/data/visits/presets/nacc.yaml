# MCI to dementia in the NACC investigator CSV, in years from the first visit.
# Written from NACC's data dictionaries, not tried on the file itself: check it against yours.
id: NACCID
time: [VISITYR, VISITMO, VISITDAY]
status: NACCUDSD
event: 4
event_free: [1, 2, 3, 8]
baseline: {NACCUDSD: 3}
reversions: exclude

# List covariates, rather than take all: many NACC columns describe later visits.
covariates: [NACCAGE, SEX, EDUC, NACCBMI, NACCNE4S, CDRSUM, MEMUNITS, TRAILB, VEG, REMDATES, TAXES,
             NACCMMSE]
carry: FORMVER      # picks out version 3 for external validation
skip_absent: true   # an extract may lack some of these columns

# Codes differ by column: 88 is a valid age and a valid TRAILB time.
missing:
  "*": -4
  MEMUNITS: [95, 96, 97, 98]
  CRAFTDVR: [95, 96, 97, 98]
  TRAILB: [995, 996, 997, 998]
  VEG: [95, 96, 97, 98]
  REMDATES: [8, 9]
  TAXES: [8, 9]
  NACCMMSE: [88, 95, 96, 97, 98]
  MOCATOTS: 88
  NACCMOCA: [88, 99]
  NACCSEX: [8, 9]
  NACCNE4S: 9
  EDUC: 99
  NACCBMI: 888.8
  NACCYOD: [8888, 9999]
  NACCMOD: [88, 99]

recode:
  # Files with version 4 forms have NACCSEX in place of SEX.
  SEX: [{source: NACCSEX}, {lookup: {1: Male, 2: Female}}]
  # Version 3 has the Craft story in place of logical memory, and MoCA in place of MMSE.
  MEMUNITS: {source: CRAFTDVR, rescale: {old: [0, 44], new: [0, 25]}}
  # No crosswalk is shipped. Put a published one (Monsell et al. 2016) in a two-column file:
  # NACCMMSE: {source: MOCATOTS, lookup: moca_to_mmse.csv}
