"""The steps that turn a model's entry and some training rows into a fitted model.

The rows are prepared, the parameters are searched for, and the model is fitted. `fit_model` takes
these steps in one process. A study takes the same steps, but spreads its searches over workers.
"""

from collections.abc import Callable
from itertools import count
from typing import Any

from intervalbench.data.cohort import Cohort
from intervalbench.data.dataset import with_columns
from intervalbench.data.outcomes import has_follow_up
from intervalbench.errors import InputError
from intervalbench.fitting.configured import ConfiguredModel, selection_settings, to_json
from intervalbench.models.training import fit_to
from intervalbench.terminal import Progress, silent


def prepare_rows(
    configured: ConfiguredModel, train: Cohort, selections: dict[str, Any] | None = None
) -> Cohort:
    """The training rows that have follow-up, with the predictors that the model's ``select`` keeps.

    A fitted model finds its predictors by name, so new rows need no selecting. Models that are
    fitted to the same rows can share the work of selecting by passing the same ``selections``.
    """
    train = with_follow_up(train)
    if configured.spec.select is None:
        return train
    from intervalbench.models.stepwise import ForwardPath

    train = train.by_person()
    rules = selection_settings(configured.spec.select)
    selections = {} if selections is None else selections
    k, key = rules.pop("k"), to_json(rules)
    if key not in selections:
        selections[key] = ForwardPath(train.X, train.y, **rules)
    return with_columns(train, tuple(selections[key].first(k).measures))


def fit_model(
    configured: ConfiguredModel,
    train: Cohort,
    seed: int = 0,
    progress: Progress = silent,
    bootstrap: int = 0,
) -> Any:
    """Select, search and fit on these rows, and return the fitted model.

    Its ``bootstrap_`` has that many refits, which keep its predictors and its tuned parameters.
    """
    train, chosen, trials_done = prepare_rows(configured, train), {}, count(1)
    if configured.trials:
        # The search's scheduler comes with all of Ray Tune, which takes a second to import.
        from intervalbench.fitting.local_search import tune

        chosen = tune(
            configured,
            train.by_person(),
            seed,
            lambda: progress(next(trials_done), configured.trials + 1 + bootstrap),
        )
    model = configured.make(seed, "auto", chosen)
    try:
        fit_to(model, train)
    except FloatingPointError as error:
        raise InputError(f"Fitting {configured.spec.name} failed: {error}") from None
    if bootstrap:
        from intervalbench.fitting.bootstrap import bootstrap_refits

        refits = bootstrap_refits(lambda own: configured.make(own, "auto", chosen), train, seed)
        model.bootstrap_, before = [], configured.trials + 1
        for done in range(before, before + bootstrap):
            progress(done, before + bootstrap)
            model.bootstrap_.append(next(refits))
    return model


def fit_each_split(
    configured: ConfiguredModel,
    training_rows: Callable[[int], Cohort],
    n_splits: int,
    seed: int = 0,
    progress: Progress = silent,
) -> list[Any]:
    """Run `fit_model` on each split's training rows, so that no step sees the split's test rows."""
    models: list[Any] = []

    def within_split(done: int, total: int) -> None:
        progress(len(models) * total + done, n_splits * total)

    for split in range(n_splits):
        within_split(0, configured.trials + 1)
        models.append(fit_model(configured, training_rows(split), seed, within_split))
    return models


def with_follow_up(cohort: Cohort) -> Cohort:
    """The rows that have follow-up, as a copy that a model may write to without harm."""
    return cohort.take(has_follow_up(cohort.y))
