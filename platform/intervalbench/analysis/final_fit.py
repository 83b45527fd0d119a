"""`fit`: one model, fitted to all of a table's rows, for use on new people."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from intervalbench.analysis.figures.survival import risk_range_chart
from intervalbench.analysis.inference import inference_for
from intervalbench.analysis.model_choice import choose_model
from intervalbench.analysis.plus_effects import PlusEffects
from intervalbench.charts import Chart
from intervalbench.data.cohort import Cohort
from intervalbench.data.encoding import describe_imputed
from intervalbench.datasets.keywords import TableLike, dataset_spec
from intervalbench.errors import InputError
from intervalbench.fitting.bootstrap import require_samples
from intervalbench.fitting.from_visits import time_axis_unit
from intervalbench.fitting.new_rows import describe_training
from intervalbench.fitting.procedure import fit_model
from intervalbench.models.parameters import require_count
from intervalbench.models.plus.estimator import ICODENPlus
from intervalbench.outputs import refuse_to_overwrite
from intervalbench.results import Notes, Result, refuse_to_replace, table_files
from intervalbench.store.saved_model import is_saved_model, savable, save_model

TABLES = (
    "summary",
    "effects",
    "joint_tests",
    "splines",
    "proportional_hazards",
    "hazard_ratios_over_time",
)


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel(Result):
    """A model from `intervalbench.fit`, which works wherever the estimator itself would.

    The estimator's methods and attributes, such as ``predict_survival``, ``summary`` and ``coef_``,
    can be used on it directly. Its plot shows the range of survival curves in the training rows.
    For Cox-I and Weibull, its other tables and figures are the joint tests and the splines' hazard
    ratios, and for Cox-I the check of proportional hazards. For icoden-plus they are each
    predictor's linear effect and loadings.

    Attributes
    ----------
    model : IntervalModel
        The fitted estimator. A Pipeline or a model of your own is at ``model.estimator``.
    cohort : Cohort
        The training rows, as the model got them. They are not saved with it.
    notes : list of str
        How the table was read, and what was left out or imputed.
    """

    model: Any
    cohort: Cohort
    notes: list[str]
    _time_unit: str | None = None

    def __getattr__(self, name: str) -> Any:
        if name == "model" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.model, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(name for name in dir(self.model) if name[0] != "_")]

    def tables(self) -> dict[str, pd.DataFrame]:
        return self._summary() | self._inference.tables()

    @cached_property
    def _inference(self) -> Result:
        if isinstance(self.model, ICODENPlus):
            return PlusEffects(self.model)
        return inference_for(self.model, self.cohort, self._time_unit)

    def _summary(self) -> dict[str, pd.DataFrame]:
        summary = self.model.summary() if hasattr(self.model, "summary") else pd.DataFrame()
        summary = summary.reset_index(drop=not any(summary.index.names))
        return {"summary": summary} if len(summary) else {}

    def charts(self) -> dict[str, Chart]:
        unit = time_axis_unit(self.model, self._time_unit)
        survival = risk_range_chart(self.model, self.cohort, unit)
        return {"survival": survival} | self._inference.charts()

    def sections(self) -> Iterator[str | pd.DataFrame]:
        settings = " ".join(repr(getattr(self.model, "estimator", self.model)).split())
        size = f"{self.n_features_in_:,} predictor(s) and {len(self.cohort):,} rows"
        yield f"{settings}, with {size}."
        yield from self._summary().values()
        yield from self._inference.sections()


def fit(
    table: TableLike,
    model: Any = None,
    *,
    params: Mapping[str, Any] | None = None,
    columns: Sequence[str] | None = None,
    trials: int | None = None,
    winner: str | os.PathLike[str] | None = None,
    dataset: str | None = None,
    metric: str | None = None,
    seed: int = 0,
    bootstrap: int = 0,
    out: str | os.PathLike[str] | None = None,
    details: str | os.PathLike[str] | None = None,
    time_unit: str | None = None,
    quiet: bool = False,
    **roles: Any,
) -> FittedModel:
    """Fit one model to all rows of a table, as the ``fit`` command does.

    The columns are screened first: identifiers and columns that give away the outcome are left out
    or refused, and so are codes for missing values that haven't been declared.

    Parameters
    ----------
    table : DataFrame, str, path, Cohort or PreparedCohort
        A row for each person or eye. A Cohort, or the result of `prepare`, needs no keywords to
        name its outcome.
    model : str, estimator or dict, default=None
        A built-in model's name such as ``"cox-i"``, an estimator, a scikit-learn Pipeline that
        ends in one, or a study file's entry for a model. An estimator is copied, not changed.
    params : dict, default=None
        Values for the model's parameters, which a search leaves alone.
    columns : list of str, default=None
        The only predictors to use.
    trials : int, default=None
        Tune the model first with this many trials, by the search that a study uses.
    winner : str or path, default=None
        In place of ``model``, a results store. Its first-ranked model is used, with the selection,
        search, splines and strata that it had in the study.
    dataset : str, default=None
        Which data set's winner to use, if the store has several.
    metric : str, default=None
        The metric that decides the winner. By default it is ``nll``.
    seed : int, default=0
        Seeds the search and the fit.
    bootstrap : int, default=0
        Refit the model to this many samples of the people, such as 200, so that `predict` gives
        limits for a model that has no formula for them. The refits are kept and saved with it.
    out : str or path, default=None
        A file to save the model in, as `save_model` does.
    details : str or path, default=None
        A folder to write the result's tables and figures to.
    time_unit : str, default=None
        The unit of the times, such as ``"years"``, to show in the figures.
    quiet : bool, default=False
        If true, notes and progress are not printed to standard error.
    **roles
        What the table's columns are for. The keywords are the command's table options, with
        underscores for hyphens and with lists as lists: ``left``, ``right``, ``entry``, ``group``,
        ``drop``, ``keep``, ``categorical``, ``missing``, ``genotypes`` and so on. ``where`` is a
        dict, such as ``{"site": ["north", "south"], "age": ">=65"}``.

    Returns
    -------
    FittedModel
        Pass it to `predict`, `check`, `subgroups` or `save_model`.

    Examples
    --------
    >>> import intervalbench as ib
    >>> cohort = ib.simulate("example", n=200)
    >>> table = cohort.X.assign(L=cohort.y["left"], R=cohort.y["right"])
    >>> fitted = ib.fit(table, "weibull", left="L", right="R", quiet=True)
    >>> fitted.predict_survival(table.head(3), [0.5, 1]).shape
    (3, 2)
    """
    require_count("seed", seed, least=0)
    require_samples(bootstrap)
    notes = Notes(quiet)
    choice = choose_model(
        model,
        notes,
        winner=winner,
        dataset=dataset,
        metric=metric,
        params=params,
        columns=columns,
        trials=trials,
    )
    configured, spec = choice.configured, dataset_spec(table, **choice.table_keywords(roles))
    if out is not None:
        _refuse_to_lose_a_file(Path(out), spec.files(Path()))
        savable(configured.make(seed, "auto", {}))
    refuse_to_replace(table_files(details, TABLES), spec.files(Path()))
    cohort, said, panel = spec.training(Path(), configured.spec.columns)
    notes.add(*said)
    with notes.progress(f"Fitting {configured.spec.name}") as progress:
        fitted = fit_model(configured, cohort, seed, progress, bootstrap)
    fitted.about_ = describe_training(configured.spec.name, cohort, spec, panel)
    if configured.spec.select is not None:
        fitted.about_["selected"] = True
    is_pipeline = hasattr(getattr(fitted, "estimator", None), "steps")
    if (imputed := fitted.encoding_["imputed"]) and not is_pipeline:
        notes.add(describe_imputed(imputed))
    if not getattr(fitted, "converged_", True):
        notes.add("Warning: the fit did not converge, so its predictions are not to be trusted.")
    if out is not None:
        save_model(fitted, out)
        notes.add(f"Saved the model to {out}.")
    result = FittedModel(fitted, cohort, notes.said, time_unit)
    notes.write(result, details)
    return result


def _refuse_to_lose_a_file(out: Path, inputs: list[Path]) -> None:
    refuse_to_overwrite(out, *inputs)
    if out.is_file() and out.stat().st_size and not is_saved_model(out):
        raise InputError(f"'{out}' exists, and is not a saved model. Give another name.")
