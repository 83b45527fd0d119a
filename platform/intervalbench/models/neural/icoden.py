"""ICODEN: a neural differential equation for the cumulative hazard."""

import math
from collections.abc import Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from intervalbench.arrays import Curves, Floats, Outcomes
from intervalbench.errors import unknown
from intervalbench.models.neural.death.clocks import fit_clocks, path_arrays
from intervalbench.models.neural.death.curves import transition_curves
from intervalbench.models.neural.death.equation import first_layer_penalty, initial_networks
from intervalbench.models.neural.death.trainer import DeathTrainer
from intervalbench.models.neural.estimator import LAST_TIME, NeuralModel
from intervalbench.models.neural.likelihood import event_rate, finite_ends
from intervalbench.models.neural.ode.network import (
    MOST_TENSOR_STEPS,
    TimeScale,
    initial_weights,
    without_predictors,
)
from intervalbench.models.neural.sparsity import Sparsity
from intervalbench.models.neural.training import Trainer, TrainingRows, TrainingTask
from intervalbench.models.parameters import require_penalty
from intervalbench.models.spaces import Choice, LogUniform, Space

if TYPE_CHECKING:
    import torch

    from intervalbench.models.neural.objective import Objective

SOLVERS = ("fast", "tensor", "dopri5")
RECIPES = {
    "standard": {"hidden": (32, 32), "learning_rate": 0.01, "patience": 10, "n_folds": 5},
    "paper": {"hidden": (64, 64), "learning_rate": 0.005, "patience": 10, "n_folds": 1},
}
"""What each recipe uses for a parameter that is left as None."""
IN_A_TRIAL = {"patience": 4, "n_folds": 1}
"""What a search's trials of the standard recipe use instead, since they need only be ranked."""
SMALL_COHORT = 100
LARGE_COHORT, FALL_WITH_ROWS = 1000, 0.75
"""Beyond this many rows the inputs shrink by this power of n. An epoch then has more steps, and the
step that follows it would otherwise undo much of what they learnt."""
FEWEST_BATCHES = 6
"""With one batch to an epoch, a small cohort's patience would run out before it learnt anything."""
INPUT_VARIANCE = 4.0
"""The sum of the inputs' variances, so that the noise that a step adds doesn't grow with p."""


class ICODEN(NeuralModel):
    """A neural ordinary differential equation for the cumulative hazard.

    The cumulative hazard solves dH/dt = f(H, t, x) with H(0) = 0, where f is a ReLU network with a
    Softplus output. The model assumes neither proportional hazards nor a shape for the baseline. It
    takes entry times and exact times.

    If ``y`` records death, one network gives the hazards of onset, of death while healthy and of
    death while ill, and `predict_risk` is the absolute risk. The network then reads t and x, and
    multiplies the three hazards that `NoPredictors` fits.

    Parameters
    ----------
    hidden : sequence of int or None, default=None
        The width of each hidden layer. There may be at most 16 layers, of at most 4,096 units.
        None means (32, 32), or (64, 64) in the paper's recipe.
    l1 : float or None, default=None
        The loss is the mean negative log-likelihood plus ``l1`` times the sum of the absolute
        weights and biases. The standard recipe leaves the predictors' weights to ``sparsity``. The
        paper's alpha, which goes with a summed loss, is ``l1`` times the number of training rows.
        None means 0.003 up to 1,000 rows and 3 / rows beyond, since a fixed 0.003 would erase weak
        effects that a large cohort can show. With deaths, the penalty is ten times ``l1`` on the
        first layer's weights alone, and None means 0.05 / sqrt(rows).
    learning_rate : float or None, default=None
        Adam's learning rate. None means 0.01, or 0.005 in the paper's recipe.
    batch_size : int, default=100
        An epoch is cut into equal batches of at most this many rows. Without deaths, the
        standard recipe also keeps a batch to a sixth of all the rows.
    max_epochs : int, default=200
        The most passes over the training rows.
    patience : int or None, default=None
        Training stops after this many epochs without a better validation loss, and keeps the
        weights of the best epoch. None means 10, or 4 in the standard recipe's trials.
    n_folds : int or None, default=None
        With 1, a single 20% of the rows is held out for validation. With more, a network is trained
        for each fold of a cross-validation, and their survival curves are averaged. None means 5,
        or 1 in a search's trials and in the paper's recipe.
    solver : {"fast", "tensor", "dopri5"}, default="fast"
        "fast" trains a network with two hidden layers on the compiled CPU kernel, and any other on
        PyTorch. "tensor" always trains on PyTorch. "dopri5" is torchdiffeq's solver, which is slow
        and serves as the reference. Setting it on a fitted model changes how the same network's
        curves are computed. With deaths the equation has an exact solution, and this only chooses
        between NumPy, where the compiled CPU kernel would be used, and PyTorch.
    device : str, default="auto"
        Where to train: "auto", "cpu", "cuda" or "cuda:N". "auto" takes the compiled kernel where it
        applies, and otherwise a GPU if there is one. Prediction always uses the CPU.
    random_state : int or None, default=0
        Seeds the validation split, the initial weights and the batches. On one CPU thread, a seed
        repeats a fit bit for bit.
    recipe : {"standard", "paper"}, default="standard"
        "standard" starts with no predictors, lets in those that the data support, and averages five
        networks. "paper" keeps to the ICODEN paper's way of training, and to its search space.
    sparsity : float, default=1.0
        Multiplies the evidence that a predictor needs to enter the network. Lower it for many weak
        effects, and raise it for a few strong ones. It has no effect in the paper's recipe or with
        deaths.

    Attributes
    ----------
    weights_ : dict of ndarray
        ``weight0``, ``bias0``, ``weight1`` and so on. A weight has shape (n_folds, n_inputs,
        n_outputs), and a bias (n_folds, 1, n_outputs).
    validation_losses_ : ndarray of shape (n_epochs,)
        The held-out negative log-likelihood after each epoch, as a mean over folds and without the
        penalty. One row counts for at most 30. It is for comparing settings of this model; use the
        ``nll`` metric to compare different models.
    clocks_ : dict
        With deaths: the three hazards with no predictors, and the times at which the network is
        evaluated.
    converged_ : bool
        False if the solver ran out of steps before it met its tolerance, in any epoch up to the one
        that was kept.

    References
    ----------
    *ICODEN: Ordinary Differential Equation Neural Networks for Interval-Censored Data.*

    Examples
    --------
    >>> import intervalbench as ib
    >>> from intervalbench.models import ICODEN
    >>> cohort = ib.simulate("example", n=200)
    >>> model = ICODEN(max_epochs=5).fit(cohort.X, cohort.y)
    >>> model.predict_survival([[0], [1]], [0.5, 1.0, 1.5]).shape
    (2, 3)
    """

    version = 3
    takes_death = True

    def __init__(
        self,
        hidden: Sequence[int] | None = None,
        l1: float | None = None,
        learning_rate: float | None = None,
        batch_size: int = 100,
        max_epochs: int = 200,
        patience: int | None = None,
        n_folds: int | None = None,
        solver: str = "fast",
        device: str = "auto",
        random_state: int | None = 0,
        recipe: str = "standard",
        sparsity: float = 1.0,
    ) -> None:
        self.hidden = hidden
        self.l1 = l1
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.patience = patience
        self.n_folds = n_folds
        self.solver = solver
        self.device = device
        self.random_state = random_state
        self.recipe = recipe
        self.sparsity = sparsity

    def search_space(self) -> Space:
        if self.recipe == "paper":
            return super().search_space()
        return {
            "hidden": Choice(((16, 16), (32, 32))),
            "sparsity": LogUniform(0.4, 1.4),
            "l1": LogUniform(1e-4, 1e-2),
            "learning_rate": LogUniform(8e-3, 2.5e-2),
        }

    def _trial_params(self) -> dict[str, Any]:
        cheaper = {} if self.recipe == "paper" else IN_A_TRIAL
        return {name: value for name, value in cheaper.items() if getattr(self, name) is None}

    @classmethod
    def _upgrade(cls, params: dict[str, Any], fitted: dict[str, Any], version: int) -> None:
        super()._upgrade(params, fitted, version)
        if version < 3:
            params["recipe"] = "paper"

    @property
    def needs_near_origin(self) -> bool:  # type: ignore[override]
        """With deaths the network reads the ranks of times, so their origin doesn't matter."""
        return not self.allows_for_death_

    @property
    def _is_sparse(self) -> bool:
        """Whether predictors start at 0 and must earn their weights. Deaths have their own way."""
        return self.recipe != "paper" and not self.allows_for_death_

    def _setting(self, name: str) -> Any:
        if not (isinstance(self.recipe, str) and self.recipe in RECIPES):
            raise unknown("recipe", self.recipe, RECIPES)
        given = getattr(self, name)
        return RECIPES[self.recipe].get(name) if given is None else given

    def _largest_batch(self, rows: int, deaths: bool) -> int:
        parts = 1 if deaths or self.recipe == "paper" else FEWEST_BATCHES
        return min(math.ceil(rows / parts), self.batch_size)

    def _penalty(self, rows: int) -> float:
        if self.allows_for_death_:
            return first_layer_penalty(None if self.l1 is None else super()._penalty(rows), rows)
        return 3 / max(rows, 1000) if self.l1 is None else super()._penalty(rows)

    def _input_spread(self, n: int, p: int) -> float:
        if self._is_sparse:
            by_rows = min(1.0, LARGE_COHORT / n) ** FALL_WITH_ROWS
            return min(1.0, math.sqrt(INPUT_VARIANCE / max(p, 1))) * by_rows
        # Adam moves every weight at about the same rate, so with more columns than rows the network
        # would memorise the rows before it had learnt the hazard's shape. Smaller inputs slow that
        # down. A small cohort needs smaller inputs still, because it has too few validation rows
        # for early stopping to notice overfitting.
        return min(1.0, math.sqrt(n / max(p, 1)) * min(1.0, n / SMALL_COHORT))

    def _scaling_key(self) -> Hashable:
        return super()._scaling_key(), self.recipe == "paper"

    def _untrained(
        self, rows: TrainingRows, rng: np.random.Generator
    ) -> tuple[dict[str, Floats], dict[str, Floats]]:
        sizes = rows.X.shape[1], list(self._setting("hidden")), self._setting("n_folds")
        if self.allows_for_death_:
            self.time_shift_ = None  # An earlier fit without deaths may have left one.
            self.clocks_ = rows.once(fit_clocks, partial(fit_clocks, rows.y))
            paths = rows.once(path_arrays, partial(path_arrays, self.clocks_, rows.y))
            return initial_networks(*sizes, rng), paths
        time_scale, rate, outcomes = rows.once(TimeScale, partial(_in_network_time, rows.y))
        self.time_origin_, self.time_unit_ = time_scale.origin, time_scale.unit
        initial = initial_weights(*sizes, rate, rng)
        return without_predictors(initial, rng) if self._is_sparse else initial, outcomes

    def _task(self, rows: TrainingRows) -> TrainingTask:
        task = super()._task(rows)
        if self._is_sparse:
            steps, _ = task.folds.epoch_shape(task.batch_size)
            sizes = rows.X.shape[1], self._setting("hidden")[0]
            task.sparsity = Sparsity.of(self.sparsity, *sizes, task.learning_rate, steps)
        return task

    def _trainer(self, tasks: Sequence[TrainingTask]) -> Trainer:
        if not self._uses_kernel():
            return super()._trainer(tasks)
        if self.allows_for_death_:
            return DeathTrainer(*tasks)
        from intervalbench.models.neural.ode.kernel.trainer import KernelTrainer

        return KernelTrainer(*tasks)

    def _objective(self) -> type[Objective]:
        if self.allows_for_death_:
            from intervalbench.models.neural.death.objective import DeathObjective

            return DeathObjective
        if self.solver == "dopri5":
            from intervalbench.models.neural.ode.reference import ReferenceObjective

            return ReferenceObjective
        from intervalbench.models.neural.ode.tensor.objective import SweepObjective

        return SweepObjective

    def _fold_hazards(self, X: Floats, weights: dict[str, Floats]) -> Curves:
        self._check_solver()
        if self.solver == "dopri5":
            from intervalbench.models.neural.ode.reference import reference_curves as solve
        else:
            from intervalbench.models.neural.ode.kernel.curves import adaptive_curves as solve
        curves = solve(X, weights, self.time_origin_)
        return lambda t: curves(t / self.time_unit_)

    def _transition_hazards(self, X: Floats) -> Curves:
        curves = transition_curves(self._inputs(X), self.weights_, self.clocks_)
        return lambda times: curves(np.minimum(times, LAST_TIME * self.horizon_))

    def _uses_kernel(self) -> bool:
        """Whether it trains without PyTorch: on the CPU's kernel or, with deaths, on NumPy."""
        two_layers = len(self._setting("hidden")) == 2
        return self.solver == "fast" and two_layers and self.device in ("auto", "cpu")

    def _device(self) -> torch.device | None:
        return None if self._uses_kernel() else super()._device()

    def _stacks(self) -> bool:
        on_a_gpu = super()._stacks()
        if self.solver == "tensor":
            return not self._has_own_epochs()
        # torchdiffeq solves one network at a time, and an overflow in one would stop the rest.
        return on_a_gpu and self.solver != "dopri5"

    def _solver_numbers(self, batch: int, held_out: int, widths: list[int]) -> int:
        if self._uses_kernel():
            return 250_000  # The kernel records the steps of only a few rows at a time.
        # Training keeps each unit's value and slope at three nodes a step. The steps themselves,
        # and the sums that are made from them, take some tens of numbers each.
        return MOST_TENSOR_STEPS * (batch * (7 * sum(widths) + 100) + held_out * 40)

    def _check_settings(self) -> None:
        super()._check_settings()
        self._check_solver()
        require_penalty("sparsity", self.sparsity)

    def _check_solver(self) -> None:
        if self.solver not in SOLVERS:
            raise unknown("solver", self.solver, SOLVERS)


def _in_network_time(y: Outcomes) -> tuple[TimeScale, float, dict[str, Floats]]:
    """The network's time scale, and on that scale the event rate and each row's endpoints."""
    scale = TimeScale.of(y)
    ends, origin = finite_ends(y).T / scale.unit, np.full((len(y), 1), scale.origin)
    return scale, event_rate(y) * scale.unit, {"ends": ends, "origin": origin}
