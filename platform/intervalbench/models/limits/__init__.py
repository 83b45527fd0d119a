"""Confidence limits for one person's predictions, from a fit's covariance or from a bootstrap."""
