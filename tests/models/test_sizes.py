import pytest

from intervalbench.data.settings import validated
from intervalbench.errors import InputError
from intervalbench.fitting.spec import ModelSpec


@pytest.mark.parametrize(
    "entry",
    [
        {"model": "icoden", "params": {"hidden": [100_000]}},
        {"model": "icoden", "params": {"hidden": [8] * 1000}},
        {"model": "bpnet", "search": {"space": {"hidden": [[8], [8, 100_000]]}}},
        {"model": "bpnet", "params": {"degree": 10**6}},
        {"model": "rf-i", "params": {"n_estimators": 10**400}},
        {"model": "xgboost", "search": {"space": {"n_folds": {"randint": [2, 10**8]}}}},
    ],
)
def test_an_absurd_size_is_refused_before_any_model_is_made(entry):
    with pytest.raises(InputError, match="at most"):
        validated(ModelSpec, entry, "study")


def test_an_outside_models_parameters_are_its_own_affair():
    assert ModelSpec(model="lab:Net", params={"hidden": 100_000}).params == {"hidden": 100_000}
