"""A study file's ``datasets:`` entries, and the data sets that they turn into."""

from intervalbench.study.datasets.spec import DatasetSpec

__all__ = ["DatasetSpec"]
