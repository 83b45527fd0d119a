"""BPNet: proportional hazards, a Bernstein-polynomial baseline, and a network for the risk."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.interpolate import BPoly
from scipy.special import bdtrc
from scipy.stats import binom
from torch import Tensor

from intervalbench.arrays import Curves, Floats
from intervalbench.data.outcomes import horizon
from intervalbench.models.neural.estimator import NeuralModel
from intervalbench.models.neural.likelihood import event_rate, finite_ends, interval_nll
from intervalbench.models.neural.objective import Objective, Tensors
from intervalbench.models.neural.training import TrainingRows
from intervalbench.models.neural.weights import dense_layers, layers_of
from intervalbench.models.parameters import require_count
from intervalbench.models.spaces import Choice, Space

# Adam moves every parameter at about the same rate, but the baseline's log coefficients must travel
# much further than a weight does. They are therefore stored divided by this factor.
BASELINE_STEP_FACTOR = 10.0
LARGEST_LOG_TERM = 50.0


class BPNet(NeuralModel):
    """A proportional-hazards model with a neural network for the log hazard ratio.

    The cumulative hazard is H(t | x) = H0(t) exp(g(x)), where g is a ReLU network. H0 is an
    increasing Bernstein polynomial from the earliest entry time to the last endpoint, after which
    the hazard keeps its last value. The model takes entry times and exact times.

    Parameters
    ----------
    hidden : sequence of int, default=(64, 64)
        The width of each hidden layer. There may be at most 16 layers, of at most 4,096 units.
    degree : int, default=10
        The degree of the Bernstein polynomial, at most 100. Its coefficients are not penalised.
    l1 : float, default=0.0005
        The loss is the mean negative log-likelihood plus ``l1`` times the sum of the absolute
        weights and biases.
    learning_rate : float, default=0.005
        Adam's learning rate.
    batch_size : int, default=100
        An epoch is cut into equal batches of at most this many rows.
    max_epochs : int, default=200
        The most passes over the training rows.
    patience : int, default=10
        Training stops after this many epochs without a better validation loss.
    n_folds : int, default=1
        The number of cross-validation folds whose networks are averaged. With 1, a single 20% of
        the rows is held out for validation.
    device : str, default="auto"
        Where to train: "cpu", "cuda", "cuda:N", or "auto" for a GPU if there is one.
    random_state : int or None, default=0
        Seeds the validation split, the initial weights and the batches.

    Attributes
    ----------
    weights_ : dict of ndarray
        Each layer's weights and bias, as in `ICODEN`, and the polynomial's parameters under
        ``baseline``. The first axis of each is the fold.
    validation_losses_ : ndarray of shape (n_epochs,)
        The held-out negative log-likelihood after each epoch, as in `ICODEN`.

    References
    ----------
    The model is built from its description as a comparator in *ICODEN: Ordinary Differential
    Equation Neural Networks for Interval-Censored Data*.

    Examples
    --------
    >>> import intervalbench as ib
    >>> from intervalbench.models import BPNet
    >>> cohort = ib.simulate("example", n=200)
    >>> model = BPNet(hidden=(8,), max_epochs=3).fit(cohort.X, cohort.y)
    >>> model.validation_losses_.shape
    (3,)
    """

    version = 2
    needs_near_origin = True

    def __init__(
        self,
        hidden: Sequence[int] = (64, 64),
        degree: int = 10,
        l1: float = 5e-4,
        learning_rate: float = 5e-3,
        batch_size: int = 100,
        max_epochs: int = 200,
        patience: int = 10,
        n_folds: int = 1,
        device: str = "auto",
        random_state: int | None = 0,
    ) -> None:
        self.hidden = hidden
        self.degree = degree
        self.l1 = l1
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.patience = patience
        self.n_folds = n_folds
        self.device = device
        self.random_state = random_state

    def search_space(self) -> Space:
        return super().search_space() | {"degree": Choice((3, 5, 10, 20))}

    def _untrained(
        self, rows: TrainingRows, rng: np.random.Generator
    ) -> tuple[dict[str, Floats], dict[str, Floats]]:
        n_predictors, y = rows.X.shape[1], rows.y
        require_count("degree", self.degree)
        self.time_origin_ = float(y["entry"].min())
        self.time_unit_ = horizon(y) - self.time_origin_
        initial = dense_layers([n_predictors, *self.hidden, 1], self.n_folds, rng)
        # Equal coefficients make a constant hazard, which starts at the data's event rate.
        initial[f"bias{len(self.hidden)}"][:] = np.log(event_rate(y) * self.time_unit_)
        initial["baseline"] = np.zeros((self.n_folds, self.degree, 1))
        ends = (finite_ends(y) - self.time_origin_) / self.time_unit_
        return initial, {"basis": _basis(ends, self.degree)}

    def _objective(self) -> type[Objective]:
        return BernsteinObjective

    def _numbers_per_row(self) -> int:
        require_count("degree", self.degree)
        return super()._numbers_per_row() + 3 * self.degree * (1 + self.n_folds)

    def _fold_hazards(self, X: Floats, weights: dict[str, Floats]) -> Curves:
        named = {name: torch.tensor(array) for name, array in weights.items()}
        risk, coefficients = (part.numpy() for part in _factors(named, torch.tensor(X)))

        origin, unit = self.time_origin_, self.time_unit_
        return lambda t: risk * _baseline(np.maximum(t - origin, 0) / unit, coefficients[:, 0])


class BernsteinObjective(Objective):
    """BPNet's negative log-likelihood, whose gradient comes from autograd."""

    unpenalised = ("baseline",)

    def losses(self, named: Tensors, batch: Tensors) -> Tensor:
        risk, coefficients = _factors(named, batch["X"])
        basis = batch["basis"].to(risk.dtype)
        baseline = (basis.flatten(1, 2) @ coefficients).view(basis.shape[:3])
        return interval_nll(torch, *(risk * baseline).unbind(2), *batch["kinds"].unbind(2))


def _basis(ends: Floats, degree: int) -> Floats:
    """The Bernstein basis for each row, of shape (rows, 3, degree).

    Multiplied by the coefficients, it gives H0(left) - H0(entry), H0(right) - H0(left), and the
    baseline hazard at left.
    """
    terms = np.arange(degree)
    entry, left, right = bdtrc(terms, degree, ends[..., None]) / degree
    hazard = binom.pmf(terms, degree - 1, ends[1, :, None])
    return np.stack([left - entry, right - left, hazard], axis=1, dtype=np.float32)


def _factors(named: Tensors, X: Tensor) -> tuple[Tensor, Tensor]:
    """The hazard ratio exp(g(x)), and the Bernstein coefficients of the baseline hazard."""
    *hidden, (last_weight, last_bias) = layers_of(named)
    for weight, bias in hidden:
        X = torch.relu(X @ weight + bias)
    logs = X @ last_weight + last_bias, BASELINE_STEP_FACTOR * named["baseline"]
    risk, coefficients = (log.clamp_max(LARGEST_LOG_TERM).exp() for log in logs)
    return risk, coefficients


def _baseline(share: Floats, coefficients: Floats) -> Floats:
    """H0 at times that are given as a share of the polynomial's span. It is linear past 1."""
    degree, inside = len(coefficients), np.minimum(share, 1)
    rising = np.append(0, coefficients.cumsum()) / degree
    return BPoly(rising[:, None], [0, 1])(inside) + coefficients[-1] * (share - inside)
