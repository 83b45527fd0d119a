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
from intervalbench.models.neural.likelihood import Kinds, event_rate, finite_ends, interval_nll
from intervalbench.models.neural.training import Objective
from intervalbench.models.neural.weights import Weights, dense_layers, layers_of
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

    def _objective(self, X: Tensor, y: Outcomes, rng: np.random.Generator) -> Objective:
        require_count("degree", self.degree, most=HIGHEST_DEGREE)
        self.time_origin_ = float(y["entry"].min())
        self.time_unit_ = horizon(y) - self.time_origin_
        initial = dense_layers([X.shape[1], *self.hidden, 1], self.n_folds, rng)
        # Equal coefficients make a constant hazard, which starts at the data's event rate.
        initial[f"bias{len(self.hidden)}"][:] = np.log(event_rate(y) * self.time_unit_)
        initial["baseline"] = np.zeros((self.n_folds, self.degree, 1))
        ends = (finite_ends(y) - self.time_origin_) / self.time_unit_
        return BernsteinObjective(Weights(initial, X.device), X, y, ends)

    def _fold_hazards(self, X: Floats, weights: dict[str, Floats]) -> Curves:
        named = {name: torch.tensor(array) for name, array in weights.items()}
        risk, coefficients = (part.numpy() for part in _factors(named, torch.tensor(X)))

        origin, unit = self.time_origin_, self.time_unit_
        return lambda t: risk * _baseline(np.maximum(t - origin, 0) / unit, coefficients[:, 0])


class BernsteinObjective(Objective):
    unpenalised = ("baseline",)
    plan = "the same at every step"

    def __init__(self, weights: Weights, X: Tensor, y: Outcomes, ends: Floats) -> None:
        self.weights, self._X, self._kinds = weights, X, Kinds.of(y, X.device)
        degree = weights.named["baseline"].shape[1]
        terms = np.arange(degree)
        entry, left, right = bdtrc(terms, degree, ends[..., None]) / degree
        hazard = binom.pmf(terms, degree - 1, ends[1, :, None])
        basis = np.stack([left - entry, right - left, hazard], dtype=np.float32)
        self._basis = torch.as_tensor(basis, device=X.device)

    def losses(self, named: dict[str, Tensor], rows: Tensor) -> Tensor:
        risk, coefficients = _factors(named, self._X[rows])
        before, within, hazard = (risk * (self._basis[:, rows] @ coefficients))[..., 0]
        return interval_nll(before, within, hazard, self._kinds.take(rows))


def _factors(named: dict[str, Tensor], X: Tensor) -> tuple[Tensor, Tensor]:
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
