"""From one row a visit to one row a person, with an interval and baseline covariates."""

from intervalbench.data.visits.preparation import Prepared, prepare
from intervalbench.data.visits.recipe import Recipe

__all__ = ["Prepared", "Recipe", "prepare"]
