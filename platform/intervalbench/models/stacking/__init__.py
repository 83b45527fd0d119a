"""A weighted combination of any models. Start reading at `estimator`."""
