"""Random survival forests. Libraries grow the trees, which are then stored as plain arrays."""
