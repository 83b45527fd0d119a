"""PLINK genotypes, GWAS summary statistics, and lining up the alleles of the two."""
