"""The one way to prepare, search, fit, score and predict for new rows, with or without Ray."""
