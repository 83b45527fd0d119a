"""Dashboards over a results store."""
