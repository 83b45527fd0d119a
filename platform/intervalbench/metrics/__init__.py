"""Curves and outcomes in, numbers out."""
