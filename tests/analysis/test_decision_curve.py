"""Net benefit from intervals, against what the true onset times give."""

import numpy as np
import pytest

import intervalbench as ib
from intervalbench.analysis.validation.decision_curve import decision_curve
from intervalbench.errors import InputError
from known_onsets import RIGHT, known_onsets

CUTS = np.array([0.1, 0.25, 0.4, 0.6])


def net_benefit(status, risk):
    treated = risk[:, None] >= CUTS
    false_positives = (treated & ~status[:, None]).mean(axis=0)
    return (treated & status[:, None]).mean(axis=0) - false_positives * CUTS / (1 - CUTS)


@pytest.mark.parametrize("delayed", [False, True])
def test_net_benefit_is_that_of_the_onset_times_although_drop_out_depends_on_risk(delayed):
    cohort, time = known_onsets(1200, delayed=delayed), 12.0
    ends = np.column_stack([cohort.y["entry"], np.full(len(cohort), time)])
    at_entry, at_time = RIGHT.predict_survival(cohort.X, ends).T
    status, risk = cohort.event_time <= time, 1 - at_time / at_entry
    found = decision_curve(RIGHT, cohort.X, cohort.y, [time], thresholds=CUTS)
    truth = net_benefit(status, risk)
    assert found["net_benefit"].to_numpy() == pytest.approx(truth, abs=0.025)
    assert ((found["lower"] < truth) & (truth < found["upper"])).all()
    assert found["treat_all"][0] == pytest.approx(net_benefit(status, 1 + 0 * risk)[0], abs=0.025)
    # Counting only the onsets that were seen by then is far off, so the test has teeth.
    assert np.abs(net_benefit(cohort.y["right"] <= time, risk) - truth).min() > 0.1


def test_with_deaths_only_an_onset_in_life_is_a_true_positive():
    cohort = ib.simulate("death-linear", n=2000, p=6)
    model = ib.models.IllnessDeath(baseline="weibull").fit(cohort.X, cohort.y)
    found = decision_curve(model, cohort.X, cohort.y, [88], thresholds=CUTS)
    rows = cohort.take(cohort.y["entry"] < 88)
    risk = model.predict_risk(rows.X, [88], rows.y["entry"])[:, 0]
    truth = net_benefit(rows.event_time <= 88, risk)
    assert ((found["lower"] < truth) & (truth < found["upper"])).all()
    assert (found["upper"] - found["lower"]).max() < 0.11


def test_exact_times_give_the_textbook_value_and_its_standard_error():
    cohort = known_onsets(60)
    y = ib.intervals(cohort.event_time, cohort.event_time)
    status, risk = (
        cohort.event_time <= 12,
        1 - RIGHT.predict_survival(cohort.X, np.array([12]))[:, 0],
    )
    found = decision_curve(RIGHT, cohort.X, y, [12], thresholds=CUTS)
    assert found["net_benefit"].to_numpy() == pytest.approx(net_benefit(status, risk))
    error = ((risk >= 0.4) * (status - 0.4) / 0.6).std() / np.sqrt(len(y))
    assert found["upper"][2] - found["net_benefit"][2] == pytest.approx(2 * error, rel=0.15)
    weights = np.resize([1.0, 3.0], len(y))
    sampled = ib.intervals(y["left"], y["right"], sampling_weight=weights)
    copies = np.repeat(np.arange(len(y)), weights.astype(int))
    found = decision_curve(RIGHT, cohort.X, sampled, [12], thresholds=CUTS)
    assert [*found["net_benefit"]] == pytest.approx(net_benefit(status[copies], risk[copies]))
    with pytest.raises(InputError, match="between 0 and 1"):
        decision_curve(RIGHT, cohort.X, y, [12], thresholds=[10])
