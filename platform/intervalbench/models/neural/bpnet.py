"""BPNet: proportional hazards, a Bernstein-polynomial baseline, and a network for the risk."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.interpolate import BPoly
from scipy.special import bdtrc
from scipy.stats import binom
from torch import Tensor

from intervalbench.arrays import Curves, Floats, Outcomes
from intervalbench.data.outcomes import horizon
from intervalbench.models.neural.estimator import NeuralModel
from intervalbench.models.neural.likelihood import event_rate, finite_ends, interval_nll
from intervalbench.models.neural.objective import Objective, Tensors
from intervalbench.models.neural.weights import dense_layers, layers_of
from intervalbench.models.parameters import require_count
from intervalbench.models.spaces import Choice, Space

# The baseline's log coefficients must travel much further than a weight does, at Adam's one pace.
BASELINE_PACE = 10.0
LARGEST_LOG_TERM = 50.0
HIGHEST_DEGREE = 100


class BPNet(NeuralModel):
    """H(t | x) = H0(t) exp(g(x)), where g is a ReLU network.

    H0 is a rising Bernstein polynomial from the earliest entry to the last endpoint. Past that,
    the hazard keeps its last value.

    Parameters
    ----------
    degree
        Of the polynomial.
    hidden, l1, learning_rate, batch_size, max_epochs, patience, n_folds, device, random_state
        As for `ICODEN`.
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
        self, n_predictors: int, y: Outcomes, rng: np.random.Generator
    ) -> tuple[dict[str, Floats], dict[str, Floats]]:
        require_count("degree", self.degree, most=HIGHEST_DEGREE)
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

    def _numbers_a_row(self) -> int:
        require_count("degree", self.degree, most=HIGHEST_DEGREE)
        return super()._numbers_a_row() + 3 * self.degree * (1 + self.n_folds)

    def _fold_hazards(self, X: Floats, weights: dict[str, Floats]) -> Curves:
        named = {name: torch.tensor(array) for name, array in weights.items()}
        risk, coefficients = (part.numpy() for part in _factors(named, torch.tensor(X)))

        origin, unit = self.time_origin_, self.time_unit_
        return lambda t: risk * _baseline(np.maximum(t - origin, 0) / unit, coefficients[:, 0])


class BernsteinObjective(Objective):
    unpenalised = ("baseline",)

    def losses(self, named: Tensors, batch: Tensors) -> Tensor:
        risk, coefficients = _factors(named, batch["X"])
        basis = batch["basis"].to(risk.dtype)
        baseline = (basis.flatten(1, 2) @ coefficients).view(basis.shape[:3])
        return interval_nll(torch, *(risk * baseline).unbind(2), *batch["kinds"].unbind(2))


def _basis(ends: Floats, degree: int) -> Floats:
    """What each coefficient adds to a row's H0 before left and within its interval, and to its
    hazard at left. The shape is (rows, 3, degree)."""
    terms = np.arange(degree)
    entry, left, right = bdtrc(terms, degree, ends[..., None]) / degree
    hazard = binom.pmf(terms, degree - 1, ends[1, :, None])
    return np.stack([left - entry, right - left, hazard], axis=1, dtype=np.float32)


def _factors(named: Tensors, X: Tensor) -> tuple[Tensor, Tensor]:
    """exp(g(x)), and the Bernstein coefficients of the baseline hazard."""
    *hidden, (last_weight, last_bias) = layers_of(named)
    for weight, bias in hidden:
        X = torch.relu(X @ weight + bias)
    logs = X @ last_weight + last_bias, BASELINE_PACE * named["baseline"]
    risk, coefficients = (log.clamp_max(LARGEST_LOG_TERM).exp() for log in logs)
    return risk, coefficients


def _baseline(share: Floats, coefficients: Floats) -> Floats:
    """H0 at a share of the way along the polynomial's span."""
    degree, inside = len(coefficients), np.minimum(share, 1)
    rising = np.append(0, coefficients.cumsum()) / degree
    return BPoly(rising[:, None], [0, 1])(inside) + coefficients[-1] * (share - inside)
