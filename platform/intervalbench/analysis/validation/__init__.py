"""How well a model predicts for people that it was not fitted to."""
