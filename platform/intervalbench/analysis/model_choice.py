"""The keywords that say which model to use, shared by `fit`, `check` and `subgroups`."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from intervalbench.data.cohort import Cohort
from intervalbench.data.settings import validated
from intervalbench.data.visits.prepared import PreparedCohort
from intervalbench.errors import InputError
from intervalbench.fitting.configured import ConfiguredModel, configure
from intervalbench.fitting.spec import ModelSpec
from intervalbench.models.parameters import require_count
from intervalbench.models.stacking.members import outside_names
from intervalbench.results import Notes

MODEL_KEYWORDS = ("winner", "dataset", "metric", "params", "columns", "trials")


class Choice(NamedTuple):
    """A model, and what a study's winner brings with it."""

    configured: ConfiguredModel
    terms: dict[str, Any]
    """The splines and strata of the winner's study. They are keywords of the table."""
    rivals: list[str]
    """The models that the winner was chosen from, besides itself."""

    def table_keywords(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The caller's keywords for the table, with the study's terms where they give none."""
        return {**given, **{k: v for k, v in self.terms.items() if not given.get(k)}}


def choose_model(
    model: Any,
    notes: Notes,
    *,
    winner: str | os.PathLike[str] | None = None,
    dataset: str | None = None,
    metric: str | None = None,
    params: Mapping[str, Any] | None = None,
    columns: Sequence[str] | None = None,
    trials: int | None = None,
) -> Choice:
    """Check the model that these keywords describe. `intervalbench.fit` documents them."""
    if (model is None) == (winner is None):
        raise InputError(
            "Choose the model with either `model` or `winner` (--model NAME or --winner STORE)."
        )
    if isinstance(model, np.ndarray | pd.Series):
        raise InputError(
            "Give one table and then the model. For X and y, the table is `Cohort(X, y)`."
        )
    if isinstance(model, pd.DataFrame | Cohort | PreparedCohort):
        raise InputError("Give the table first, and then the model.")
    if trials is not None:
        require_count("trials", trials, least=0)
    entry = dict(model) if isinstance(model, Mapping) else {"model": model}
    terms, rivals = dict[str, Any](), list[str]()
    if winner is not None:
        from intervalbench.analysis.leaderboard.winner import leader

        entry, verdict, terms, rivals = leader(winner, dataset, metric or "nll")
        if outside := _outside_models(entry):
            verb = "is" if outside[0] == entry["model"] else "has"
            raise InputError(
                f"The winner {verb} the outside model {outside[0]}, and code that a store names "
                "is never run. Give the model yourself, with `model` (--model)."
            )
        notes.add(verdict)
        if terms:
            notes.add(f"The study's {' and '.join(terms)} are used, unless you give others.")
    entry["params"] = {**entry.get("params", {}), **(params or {})}
    if columns is not None:
        entry["columns"] = [columns] if isinstance(columns, str) else list(columns)
    configured = configure(validated(ModelSpec, entry, "The options"), math.inf, trials=trials)
    return Choice(configured, terms, rivals)


def _outside_models(entry: Mapping[str, Any]) -> list[str]:
    """Each ``module:Class`` in a stored entry, even among the members that its search may try."""
    spec = validated(ModelSpec, entry, "The winner")
    searched = spec.search.own_space().get("members") if spec.search else None
    tried = [{"members": members} for members in getattr(searched, "values", ())]
    return [name for params in (spec.params, *tried) for name in outside_names(spec.model, params)]
