"""Neural networks, trained a stack of folds at a time."""
