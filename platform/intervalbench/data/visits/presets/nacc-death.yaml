
# Deaths. NACC gives the year and the month, so a death is put in the middle of its month.
died: NACCDIED
end: [NACCYOD, NACCMOD]
# The living count only until their last visit, which overstates the rate of death. If the centres
# learn of every death within some years of a visit, give that number:
# deaths_known_for: 1.5
