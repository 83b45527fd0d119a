"""A model in a pack gets what it would get alone."""

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from intervalbench.errors import InputError
from intervalbench.models import ICODEN, BPNet
from intervalbench.models.neural import estimator
from intervalbench.models.neural.stack import NetworkStack
from neural_cases import mixed_cohort

SMALL, LARGE = mixed_cohort(90, shape=2, p=4), mixed_cohort(120)
TRIALS = [
    ({"hidden": (8, 8), "learning_rate": 0.1, "batch_size": 15}, LARGE),
    ({"hidden": (5, 7), "l1": 0.01, "batch_size": 16, "max_epochs": 2, "recipe": "paper"}, LARGE),
    ({"hidden": (6, 8), "batch_size": 15, "patience": 1, "learning_rate": 0.2}, SMALL),
    ({"hidden": (8, 6), "batch_size": 12, "n_folds": 3, "random_state": 5, "sparsity": 0.3}, SMALL),
    ({"hidden": (20, 20), "max_epochs": 3}, SMALL),
]


def members(model, trials=TRIALS):
    model = clone(model).set_params(max_epochs=6, n_folds=1, device="cpu")
    known = model.get_params().keys()
    return [
        (clone(model).set_params(**{name: own[name] for name in known & own.keys()}), *data, None)
        for own, data in trials
    ]


def run(pack):
    """Everything that each member gave, in order."""
    given = {i: [] for i in pack.live}
    while pack.live:
        for i, result in pack.step().items():
            given[i].append(result)
    return given


def assert_as_alone(member, results, tolerance):
    packed, X, y, _ = member
    alone = clone(packed).fit(X, y)
    assert results[-1] is None and packed.converged_ == alone.converged_
    np.testing.assert_allclose(results[:-1], alone.validation_losses_, rtol=0, atol=tolerance)
    for name, weights in alone.weights_.items():
        np.testing.assert_allclose(packed.weights_[name], weights, rtol=0, atol=tolerance)
    curves = [model.predict_survival(X[:5], [0.5, 1]) for model in (packed, alone)]
    np.testing.assert_allclose(*curves, rtol=0, atol=100 * tolerance)


@pytest.fixture(params=[ICODEN(solver="tensor"), BPNet()], ids=["icoden", "bpnet"])
def stacked(request, monkeypatch):
    """A model that a pack stacks, in double precision so that rounding hides no difference."""
    monkeypatch.setattr(estimator, "PRECISION", np.float64)
    monkeypatch.setattr(BPNet, "_stacks", lambda self: self._check_settings() or True)
    return request.param


@pytest.mark.parametrize("model", [ICODEN(), BPNet()], ids=["icoden", "bpnet"])
def test_on_a_cpu_a_packed_trial_is_the_same_trial_alone_bit_for_bit(model):
    everyone = members(model)
    pack = model.pack(everyone)
    for i, results in run(pack).items():
        assert_as_alone(everyone[i], results, tolerance=0)
    assert min(pack.seconds) > 0


def test_a_stacked_trial_is_the_same_trial_alone(stacked):
    everyone = members(stacked)
    if isinstance(stacked, BPNet):
        everyone[1][0].set_params(degree=4)
    pack = stacked.pack(everyone)
    first = pack.step()
    assert len({key for key, _ in pack._stacked.values()}) == 2
    given = run(pack)
    assert len({len(results) for results in given.values()}) > 2
    for i, results in given.items():
        assert_as_alone(everyone[i], [first[i], *results], tolerance=1e-8)


def test_trials_that_fail_wait_or_are_stopped_harm_no_other(stacked):
    good = TRIALS[0][0]
    changes = [{"learning_rate": 1e200}, {}, {"batch_size": 0}, {"l1": 0.1}, {"l1": 0.02}]
    everyone = members(stacked, [(good | change, LARGE) for change in changes])
    pack = stacked.pack(everyone)
    first = pack.step()
    assert isinstance(first[0], FloatingPointError) and isinstance(first[2], InputError)
    assert pack.live == [1, 3, 4]
    pack.drop(3)
    ahead = pack.step([0, 1, 3])
    assert list(ahead) == [1]
    given = run(pack)
    assert_as_alone(everyone[1], [first[1], ahead[1], *given[1]], tolerance=1e-8)
    assert_as_alone(everyone[4], [first[4], *given[4]], tolerance=1e-8)
    for i in (0, 3):
        with pytest.raises(NotFittedError):
            everyone[i][0].predict_median(LARGE[0])


def test_bad_data_and_divergence_on_the_kernel_stop_one_member_only():
    X, y = SMALL
    models = [ICODEN(max_epochs=1), ICODEN(learning_rate=1e30), ICODEN(max_epochs=1)]
    rows = [X[:10], X, X]
    given = run(ICODEN.pack([(m, own, y, None) for m, own in zip(models, rows, strict=True)]))
    assert isinstance(given[0][0], InputError) and isinstance(given[1][0], FloatingPointError)
    assert_as_alone((models[2], X, y, None), given[2], tolerance=0)


def test_a_subclass_that_trains_in_its_own_way_is_left_to_it():
    class Doubled(ICODEN):
        def fit_epochs(self, X, y, groups=None):
            return (2 * loss for loss in super().fit_epochs(X, y, groups))

    both = [(kind(solver="tensor", max_epochs=1), *SMALL, None) for kind in (ICODEN, Doubled)]
    losses = ICODEN.pack(both).step()
    assert losses[1] == 2 * losses[0]


def test_a_card_that_runs_out_of_memory_raises_memory_error(monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(NetworkStack, "step", full)
    with pytest.raises(MemoryError):
        ICODEN.pack(members(ICODEN(solver="tensor"))).step()
