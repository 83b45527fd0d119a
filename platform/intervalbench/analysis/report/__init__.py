"""`report`: one model, fitted and cross-validated, with all that a paper needs to say about it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from intervalbench.analysis.final_fit import fit
from intervalbench.analysis.held_out import held_out
from intervalbench.analysis.model_choice import MODEL_KEYWORDS, choose_model
from intervalbench.analysis.report import accuracy, files
from intervalbench.analysis.report.analysis import Analysis
from intervalbench.analysis.report.effects import effects
from intervalbench.analysis.report.equation import equation
from intervalbench.analysis.report.incidence import incidence
from intervalbench.analysis.report.linear import regressions
from intervalbench.analysis.report.methods import cautions, methods
from intervalbench.analysis.report.participants import participants
from intervalbench.analysis.report.parts import FigurePart, Part, TablePart, TextPart
from intervalbench.analysis.report.result import Report
from intervalbench.analysis.report.wording import Wording
from intervalbench.analysis.validation.model_check import judge
from intervalbench.analysis.validation.performance import checked_times
from intervalbench.data.landmarks import unit_of_time
from intervalbench.data.tables.spelling import match_name
from intervalbench.datasets.keywords import TableLike, dataset_spec
from intervalbench.errors import InputError
from intervalbench.fitting.new_rows import about_training
from intervalbench.models.parameters import require_count
from intervalbench.results import Notes
from intervalbench.text import one_line

MOST_TIMES = 9
MOST_SHUFFLED = 50
"""A model with more predictors gets no figure of their importance, which would take too long."""
SHUFFLES = 2


def report(
    table: TableLike,
    model: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    times: ArrayLike | None = None,
    folds: int = 5,
    n_groups: int = 5,
    time_unit: str | None = None,
    outcome: str = "onset",
    labels: Mapping[str, str] | None = None,
    title: str | None = None,
    seed: int = 0,
    quiet: bool = False,
    **options: Any,
) -> Report:
    """Fit and cross-validate a model and write it up for a paper, as the ``report`` command does.

    The report has the exclusions, baseline characteristics, missing values, hazard ratios and
    tests, the equation, performance, calibration, decision curves and methods. Its numbers are
    those of `fit` and `check`. It holds no person's row.

    Parameters
    ----------
    table : DataFrame, str, path, Cohort or PreparedCohort
        A row for each person or eye. The result of `prepare` also brings its own exclusions.
    model : str, estimator or dict, default=None
        As for `fit`. It is fitted once to everyone, and afresh in each fold.
    out : str or path, default=None
        The page to write, such as ``"report.html"``. Its tables and figures go to the folder
        ``report_files``. Only an earlier report that nobody has edited is ever replaced.
    times : array-like of shape (k,), default=None
        When to judge the risks: up to 9 times. By default, three near the quartiles of the visits.
    folds : int, default=5
        The number of cross-validation folds. A person's rows stay in one fold.
    n_groups : int, default=5
        The number of risk groups in the calibration plots.
    time_unit : str, default=None
        The unit of the table's times, such as ``"years"`` or ``"years of age"``.
    outcome : str, default="onset"
        What to call the event, such as ``"dementia"``.
    labels : dict of str to str, default=None
        What to call predictors in tables and figures, such as ``{"sbp": "Systolic BP (mmHg)"}``.
    title : str, default=None
        The page's heading. By default it names the outcome and the model.
    seed : int, default=0
        Seeds the folds and the fits.
    quiet : bool, default=False
        If true, notes and progress are not printed to standard error.
    **options
        The keywords of `fit` that describe the model (``params``, ``columns``, ``trials``,
        ``winner``) and the table (``left``, ``right``, ``group`` and so on).

    Returns
    -------
    Report

    References
    ----------
    Collins, G. S., Reitsma, J. B., Altman, D. G. and Moons, K. G. M. (2015). Transparent reporting
    of a multivariable prediction model for individual prognosis or diagnosis (TRIPOD). *BMJ*, 350,
    g7594.

    Examples
    --------
    >>> import intervalbench as ib
    >>> cohort = ib.simulate("example", n=100)
    >>> written = ib.report(cohort, "weibull", times=[1], folds=2, quiet=True)
    >>> list(written.charts())
    ['forest', 'incidence', 'calibration', 'decision_curve']
    """
    require_count("folds", folds, least=2)
    require_count("n_groups", n_groups)
    notes, asked = Notes(quiet), None if times is None else checked_times(times)
    if asked is not None and len(asked) > MOST_TIMES:
        raise InputError(f"A report has room for {MOST_TIMES} times, not {len(asked)}.")
    if about_training(model) or "saved" in options:
        raise InputError(
            "A report fits its own model, so give the model's name. To validate a fitted model "
            "on other people, use `check`."
        )
    if out is not None:
        files.check_page(Path(out))
    choice = {name: options[name] for name in MODEL_KEYWORDS if name in options}
    chosen = choose_model(model, Notes(quiet=True), **choice)
    given = {k: v for k, v in options.items() if k not in choice}
    configured, spec = chosen.configured, dataset_spec(table, **chosen.table_keywords(given))
    if "split" in options:
        raise InputError("A report cross-validates its model. Give `folds` in place of `split`.")

    held = held_out(table, model, None, {"folds": folds}, seed, notes, [], options)
    known = [*held.covariates(), *held.predictors]
    named = {match_name(k, known, "predictor"): str(v) for k, v in (labels or {}).items()}
    time_unit = time_unit or unit_of_time(held.test.prepared_with)
    from_landmarks = held.test.landmarks is not None
    wording = Wording(one_line(outcome), time_unit and one_line(time_unit), named, from_landmarks)
    with notes.progress("Fitting to everyone"):
        fitted = fit(table, model, seed=seed, quiet=True, **options)
    is_shuffled = not regressions(fitted.model) and len(held.predictors) <= MOST_SHUFFLED
    check, reference = judge(held, asked, folds, n_groups, SHUFFLES * is_shuffled, seed, notes)
    analysis = Analysis(
        spec,
        configured,
        seed,
        fitted.model,
        fitted.cohort,
        held,
        reference,
        check,
        wording,
        chosen.rivals,
    )
    if time_unit is None:
        notes.add("The figures' times have no unit. Give it with `time_unit` (--time-unit years).")
    heading = title or f"Predicting {wording.outcome} with {configured.spec.name}"
    result = Report(one_line(heading), _contents(analysis, table), notes.said)
    if out is not None:
        result.save(out)
        notes.add(f"Wrote {out}, and its tables and figures to {files.folder_of(Path(out))}.")
    return result


def _contents(analysis: Analysis, table: TableLike) -> dict[str, list[Part]]:
    results = {
        "Participants": list(participants(analysis, table)),
        "Predictors": list(effects(analysis)),
        "Equation": list(equation(analysis)),
        "Performance": [*accuracy.performance(analysis), *incidence(analysis)],
        "Calibration": list(accuracy.calibration(analysis)),
        "Net benefit": list(accuracy.net_benefit(analysis)),
    }
    parts = [part for section in results.values() for part in section]
    exhibits = {part.name for part in parts if isinstance(part, TablePart | FigurePart)}
    contents: dict[str, list[Part]] = {
        "Cautions": list(cautions(analysis)),
        "Methods": [TextPart("methods", methods(analysis, exhibits))],
    }
    return {heading: parts for heading, parts in (contents | results).items() if parts}
