"""Outcomes, tables, visits, genotypes, simulations and splits."""
