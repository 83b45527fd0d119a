"""The GPU's kernel against the CPU's, on an emulated GPU. test_cuda.py runs it on a real one."""

import numpy as np
import pytest

from emulated_gpu import emulated_gpu
from intervalbench.models import ICODEN
from neural_cases import mixed_cohort, task_for


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize(
    "settings",
    [
        [{"hidden": (5, 7), "batch_size": 3, "max_epochs": 2, "learning_rate": 0.3}],
        [{"hidden": (40, 33)}, {"hidden": (3, 2), "n_folds": 2}, {"hidden": (2, 2), "l1": 0.5}],
    ],
)
def test_it_trains_each_network_as_the_cpus_kernel_does(settings):
    X, y = mixed_cohort(n=6, shape=2, p=9)
    models = [ICODEN(**{"max_epochs": 1} | each) for each in settings]
    tasks = [task_for(model, X, y) for model in models]
    with emulated_gpu() as GpuTrainer:
        trainer = GpuTrainer(tasks, 0)
        while not all(task.history.ended for task in tasks):
            trainer.advance()
    for model, task in zip(models, tasks, strict=True):
        if task.history.error:
            raise task.history.error
        model.fit(X, y)
        assert task.history.losses == pytest.approx(model.validation_losses_, abs=1e-3)
        for name, weights in model.weights_.items():
            assert not np.array_equal(weights, task.initial[name])
            assert task.history.weights[name] == pytest.approx(weights, abs=1e-3)
