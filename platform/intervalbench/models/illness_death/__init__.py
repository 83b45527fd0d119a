"""The illness-death model: proportional hazards for onset, and for death before and after it."""
