"""The methods of a paper, written from what was run, and the cautions that go with the results."""

from collections.abc import Collection, Iterator
from importlib.metadata import version
from typing import Any

import numpy as np

from intervalbench.analysis.report.analysis import Analysis
from intervalbench.analysis.report.linear import predicting_coefficients, regressions
from intervalbench.analysis.report.parts import Caution
from intervalbench.analysis.report.wording import counted, listed
from intervalbench.analysis.validation.reference import FOLDS
from intervalbench.data.encoding import encoded_names
from intervalbench.data.outcomes import censoring_counts, has_died, has_event
from intervalbench.data.weights import weight_kind
from intervalbench.fitting.configured import INNER_FOLDS, is_plain, selection_settings
from intervalbench.models.alasso import AdaptiveLassoCox
from intervalbench.models.cox import SMALL_STRATUM, IntervalCox
from intervalbench.models.illness_death.estimator import IllnessDeath
from intervalbench.models.neural.icoden import ICODEN
from intervalbench.models.stacking.estimator import Stack
from intervalbench.models.weibull import WeibullAFT

MODELS = {
    "ICODEN": "a neural ordinary differential equation for the cumulative hazard (ICODEN)",
    "ICODENPlus": "a Bayesian transformation model with shrinkage priors, whose nonlinear and "
    "non-proportional terms were chosen by marginal likelihood (icoden-plus)",
    "BPNet": "a proportional hazards network with a Bernstein polynomial baseline (BPNet)",
    "IntervalCox": "a semiparametric Cox proportional hazards model",
    "AdaptiveLassoCox": "a semiparametric Cox proportional hazards model",
    "IllnessDeath": "an illness-death model with proportional hazards",
    "IntervalForest": "a random survival forest for interval-censored data",
    "RightCensoredForest": "a random survival forest that puts each onset at its interval's end",
    "NoPredictors": "a smooth curve with no predictors",
    "Turnbull": "Turnbull's nonparametric curve",
    "WeibullAFT": "a Weibull accelerated failure time model, which has proportional hazards",
    "BoostedAFT": "a gradient-boosted accelerated failure time model",
    "MidpointBoosting": "a gradient-boosted Cox model on the intervals' midpoints",
    "Stack": "a weighted combination of several models",
}
"""By the estimator's class."""
FEWEST_EVENTS_EACH = 10


def methods(analysis: Analysis, exhibits: Collection[str]) -> str:
    """Three paragraphs: data, model and validation. ``exhibits`` names the tables and figures."""
    paragraphs = _data(analysis), _model(analysis, exhibits), _validation(analysis, exhibits)
    return "\n\n".join(" ".join(sentences) for sentences in paragraphs)


def cautions(analysis: Analysis) -> Iterator[Caution]:
    """What would make the results misleading if the reader didn't know it."""
    model, folds = analysis.model, analysis.held.model.models
    if not getattr(model, "converged_", True):
        yield Caution(
            "The fit did not converge, as when a rare level has no events or there are too many "
            "predictors. Its estimates and predictions are not to be trusted."
        )
    elif failed := sum(not getattr(each, "converged_", True) for each in folds):
        yield Caution(f"The fit did not converge in {failed} of the {len(folds)} folds.")
    if isinstance(model, Stack):
        yield from map(Caution, model.notes_.values())
    events, fits = int(has_event(analysis.cohort.y[analysis.at_baseline]).sum()), regressions(model)
    if analysis.has_errors:
        size = int(np.count_nonzero(predicting_coefficients(fits["onset"])))
        if events < FEWEST_EVENTS_EACH * size:
            yield Caution(
                f"There are {counted(events, 'event')} for {counted(size, 'coefficient')}, which "
                f"is under {FEWEST_EVENTS_EACH} for each. Look to the calibration slope for "
                "overfitting."
            )
    genotypes = analysis.spec.genotypes
    is_scanned = genotypes is not None and genotypes.threshold and not genotypes.gwas
    if analysis.has_errors and (is_scanned or analysis.configured.spec.select is not None):
        yield Caution(
            "Predictors were chosen on these people's outcomes, so their hazard ratios are too "
            "far from 1, and their P values too small. The cross-validation allows for the choice."
        )
    strata = getattr(model, "strata_", None)
    if strata and len(analysis.cohort) < SMALL_STRATUM * len(strata):
        yield Caution(
            f"The strata have under {SMALL_STRATUM} rows on average, which pushes hazard ratios "
            "away from 1."
        )
    if isinstance(model, IllnessDeath) and model.happens_[2] and not _ill_are_seen_to_die(analysis):
        yield Caution(
            "Nobody is known to have died after a diagnosis, so the ill are taken to die as the "
            "healthy do. If they die sooner, the risk of onset is too low."
        )


def _ill_are_seen_to_die(analysis: Analysis) -> bool:
    return bool((has_event(analysis.cohort.y) & has_died(analysis.cohort.y)).any())


def _data(analysis: Analysis) -> Iterator[str]:
    y, outcome = analysis.cohort.y[analysis.at_baseline], analysis.wording.outcome
    people, events = counted(analysis.n_people, "person", "people"), int(has_event(y).sum())
    if len(y) > analysis.n_people:
        yield f"We analysed {len(y):,} observations of {people}, with {outcome} seen in {events:,}."
    else:
        yield f"We analysed {people}, with {outcome} seen in {events:,}."
    if (exact := censoring_counts(y)["exact"]) < events:
        known = f" (it was known exactly for {exact:,})" * bool(exact)
        yield f"The time of onset was interval-censored between visits{known}."
    if analysis.cohort.landmarks is not None:
        yield (
            f"Each of their {len(analysis.cohort):,} event-free visits with follow-up was a "
            "landmark: an observation whose time counted from that visit, and whose predictors "
            "came from nothing later. A measure could enter as its first value, its latest value "
            "and its least-squares slope so far. One model was fitted to all the landmarks."
        )
    if y["entry"].any():
        yield "Entry was delayed, so the likelihood was conditional on being event-free at entry."
    if analysis.with_death:
        yield (
            f"Death ({counted(int(has_died(y).sum()), 'case')}) was a competing risk, and the "
            "likelihood allowed for an unseen onset between the last visit and death."
        )
    else:
        yield "Deaths were not modelled: any death counted as censoring at the last visit."
    if kind := weight_kind(analysis.training.y):
        yield {
            "counts": "Each row of the table stood for as many people as its count.",
            "sampling": "Sampling weights were used in fitting and in validation.",
        }[kind]


def _model(analysis: Analysis, exhibits: Collection[str]) -> Iterator[str]:
    model, configured, label = analysis.model, analysis.configured, analysis.wording.label
    encoding, spec = model.encoding_, configured.spec
    strata = encoding.get("strata")
    kind = MODELS.get(type(model).__name__, f"the model {spec.name}")
    names = [label(name) for name in encoding["columns"] if name != strata]
    using = " Its predictor was " if len(names) == 1 else f" Its {len(names):,} predictors were "
    yield f"We fitted {kind}." + f"{using}{listed(names)}." * bool(names)
    if (genotypes := analysis.spec.genotypes) and genotypes.threshold:
        source = "summary statistics" if genotypes.gwas else "a scan of the training rows"
        yield f"SNPs were chosen by P < {genotypes.threshold[0]:g} in {source}."
    if spec.select is not None:
        pool = min(selection_settings(spec.select)["pool"], analysis.cohort.X.shape[1])
        yield f"They were chosen by forward selection from the {pool:,} that fitted best alone."
    if analysis.rivals:
        yield (
            f"It was chosen as the first in a comparison with {listed(analysis.rivals)}. "
            "That choice was not repeated in the cross-validation."
        )
    yield from _estimation(model)
    yield from _network(model)
    if isinstance(model, Stack):
        weights = model.summary()["weight"]
        shares = listed(f"{name} ({weight:.2f})" for name, weight in weights.items() if weight)
        yield (
            f"Its curve was a weighted mean of those of {shares}. The weights were chosen by the "
            "likelihood of out-of-fold predictions, split by person, and shrunk towards equality."
        )
    settings = getattr(model, "estimator", model).get_params()
    if spec.params:
        yield f"We set {_settings(settings, spec.params)}."
    if configured.trials:
        inner = "a validation set" if configured.trains_in_epochs else f"{INNER_FOLDS} inner folds"
        yield (
            f"A search of {counted(configured.trials, 'trial')}, judged by the likelihood in "
            f"{inner}, chose {_settings(settings, configured.space)}."
        )
    for name, knots in encoding.get("knots", {}).items():
        at = listed(f"{knot:g}" for knot in knots)
        yield f"The effect of {label(name)} was a restricted cubic spline with knots at {at}."
    if strata:
        count = len(encoding["levels"][strata])
        yield f"Each of the {count:,} levels of {label(strata)} had its own baseline hazard."
    yield from _inference(analysis, exhibits)


def _estimation(model: Any) -> Iterator[str]:
    """How a linear model was penalised, and what its baseline is."""
    if isinstance(model, IntervalCox) and model.l2_:
        how = ", chosen by approximate leave-one-person-out likelihood" * (model.l2 == "cv")
        how += ", because the unpenalised likelihood had no maximum" * (model.l2 == 0)
        yield f"It had a ridge penalty of {model.l2_:.3g} on the standardised predictors{how}."
    elif isinstance(model, AdaptiveLassoCox):
        how = ", with its strength chosen by BIC," * (model.theta is None)
        kept, size = np.count_nonzero(model.coef_), len(encoded_names(model.encoding_))
        yield f"An adaptive lasso{how} kept {kept:,} of {counted(size, 'coefficient')}."
    elif isinstance(model, WeibullAFT) and model.l2:
        yield f"It had a ridge penalty of {model.l2:.3g} on the standardised predictors."
    elif isinstance(model, IllnessDeath):
        shape = "Weibull" if model.baseline == "weibull" else "penalised splines in log time"
        yield f"The baseline hazards were {shape}."
        if model.strength_.any():
            kinds = dict.fromkeys(filter(None, np.array(model.penalty, ndmin=1))) or ["ridge"]
            strengths = listed(f"{each:.3g}" for each in model.strength_[model.happens_])
            how = ", chosen by cross-validation" * (model.strength is None)
            yield f"The coefficients had {listed(kinds)} penalties of strength {strengths}{how}."
    if isinstance(model, IntervalCox | AdaptiveLassoCox):
        yield {
            "smooth": "For prediction, a penalised spline was then fitted to the baseline hazard.",
            "step": "Predictions used the nonparametric step estimate of the baseline.",
        }[model.baseline]


def _network(model: Any) -> Iterator[str]:
    """ICODEN's size and training, which a reader needs even where they are the defaults."""
    if not isinstance(model, ICODEN):
        return
    hidden, n_folds, rate, patience = map(
        model._setting, ("hidden", "n_folds", "learning_rate", "patience")
    )
    gave = "the hazards of onset, of death without it and of death after it"
    yield (
        f"A ReLU network, with hidden layers of {listed(map(str, hidden))} units, gave "
        f"{gave if model.allows_for_death_ else 'the hazard'}."
    )
    held = "a fifth of the training data"
    if n_folds > 1:
        held = f"each of {n_folds} folds, whose networks were averaged"
    yield (
        f"It was trained by Adam at a learning rate of {rate:.3g}, in batches of up "
        f"to {model.batch_size:,}{', with an L1 penalty' * (model.l1 != 0)}. Training stopped "
        f"after {model.max_epochs:,} epochs, or after {patience:,} without a gain in the "
        f"held-out likelihood of {held}."
    )
    if model._is_sparse and model.sparsity:
        yield "After each epoch, a concave group penalty shrank each predictor's weights toward 0."


def _inference(analysis: Analysis, exhibits: Collection[str]) -> Iterator[str]:
    model = analysis.model
    if hasattr(getattr(model, "estimator", None), "steps"):
        steps = listed(type(step).__name__ for _, step in model.estimator.steps)
        yield f"The Pipeline's steps were {steps}."
    elif model.encoding_["imputed"]:
        yield (
            "For prediction, a missing predictor was replaced by its median or commonest level in "
            "the training rows."
        )
        if getattr(model, "pooled_", None) and model.pooled_["imputations"]:
            yield (
                f"Hazard ratios and Wald tests pooled {model.pooled_['imputations']} imputations, "
                "drawn given the outcome and other predictors, by Rubin's rules."
            )
        elif analysis.has_errors:
            yield "The hazard ratios' intervals treat those values as observed."
    if analysis.has_errors:
        source = "profile likelihood" if isinstance(model, IntervalCox) else "observed information"
        errors = f"standard errors from the {source}"
        if analysis.is_clustered or weight_kind(analysis.cohort.y) == "sampling":
            errors = (
                "robust (sandwich) standard errors"
                + ", clustered by person" * analysis.is_clustered
            )
        yield f"Confidence intervals are Wald intervals, with {errors}."
    if "joint_tests" in exhibits:
        yield "Predictors with several coefficients were tested by joint Wald tests."
    if "proportional_hazards" in exhibits:
        yield "Proportional hazards were tested by a score test for a trend in each log ratio."


def _validation(analysis: Analysis, exhibits: Collection[str]) -> Iterator[str]:
    folds, times = len(analysis.held.model.models), analysis.wording.at(*analysis.times)
    together = ", with each person's observations in one fold" * analysis.is_clustered
    yield (
        f"Performance was estimated by {folds}-fold cross-validation{together}. Every step of "
        "fitting, including any imputation, selection and tuning, was repeated in each fold."
    )
    yield (
        f"For the {analysis.risk} by {times}, we estimated the area under the ROC curve (AUC), the "
        "Brier score and its scaled form, the calibration slope, the ratio of observed to expected "
        "onsets" + ", and net benefit across risk thresholds" * ("decision_curve" in exhibits) + "."
    )
    kind = "an illness-death" if analysis.with_death else "a flexible"
    source = f"{kind} reference model of the baseline variables, cross-fitted in {FOLDS} folds"
    if len(analysis.reference.curves) == 1:
        source = "a reference model with constant hazards"
    yield (
        "Where a status at one of these times was unseen, it was weighted by its probability given "
        f"what was observed, from {source}, and recalibrated on the "
        "held-out predictions. The 95% intervals are over people, by the delta method, and are "
        "conditional on the fitted models."
    )
    if "calibration" in exhibits:
        observed = "Turnbull's estimate, with intervals from a bootstrap of people"
        observed = (
            "the observed risk, weighted in the same way" if analysis.with_death else observed
        )
        yield f"Calibration plots compare each risk group's mean prediction with {observed}."
    if "importance" in exhibits:
        yield "A predictor's importance is the held-out loss of likelihood when it is shuffled."
    yield f"Analyses used intervalbench {version('intervalbench')}, with seed {analysis.seed}."


def _settings(values: dict[str, Any], names: Collection[str]) -> str:
    def text(value: Any) -> str:
        plain = f"{value:.3g}" if isinstance(value, float) else str(value)
        return plain if is_plain(value) else type(value).__name__

    return listed(f"{name} = {text(values[name])}" for name in names)
