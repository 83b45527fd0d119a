"""From one row for each visit to one row for each person, with an interval and covariates."""

from intervalbench.data.visits.landmark_cohort import LandmarkCohort
from intervalbench.data.visits.prepared import PreparedCohort
from intervalbench.data.visits.preparing import prepare
from intervalbench.data.visits.recipe import Recipe

__all__ = ["LandmarkCohort", "PreparedCohort", "Recipe", "prepare"]
