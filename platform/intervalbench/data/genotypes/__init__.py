"""Genotype files, GWAS summary statistics, and the matching of variants between them."""
