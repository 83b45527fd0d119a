# MCI to dementia in ADNIMERGE.csv, in years from the first visit, under NACC's column names.
# Written from ADNI's data dictionaries, not tried on the file itself: check it against yours.
id: RID
time: EXAMDATE
status: DX
event: Dementia
event_free: [CN, MCI]
baseline: {DX: MCI}
reversions: exclude

covariates: [AGE, PTGENDER, PTEDUCAT, APOE4, CDRSB, LDELTOTAL, TRABSCOR, MMSE]
skip_absent: true   # an extract may lack some of these columns
missing: {"*": [-1, -4]}

# Two of the measures are in other tables. Give the names of your own downloads:
# join:
#   - {table: NEUROBAT.csv, by: RID, where: {VISCODE2: bl}, columns: CATVEGESC}
#   - {table: FAQ.csv, by: RID, where: {VISCODE2: bl}, columns: FAQREM}
# Check that your FAQREM is coded 0 to 3, as REMDATES is. If not, add a `recode` with a lookup.

rename:
  AGE: NACCAGE
  PTGENDER: SEX
  PTEDUCAT: EDUC
  APOE4: NACCNE4S
  CDRSB: CDRSUM
  LDELTOTAL: MEMUNITS
  TRABSCOR: TRAILB
  CATVEGESC: VEG
  FAQREM: REMDATES
  MMSE: NACCMMSE
