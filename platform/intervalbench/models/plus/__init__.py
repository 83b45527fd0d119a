"""icoden-plus, a Bayesian transformation model. `estimator` puts its pieces together."""
