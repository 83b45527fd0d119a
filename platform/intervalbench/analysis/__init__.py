"""Leaderboards, selection, subgroups and scaling: DataFrames in, DataFrames out."""
