"""A study file's ``datasets:`` entries, and the data sets that they turn into."""

from intervalbench.datasets.spec import DatasetSpec

__all__ = ["DatasetSpec"]
