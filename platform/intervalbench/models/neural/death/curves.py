"""The cumulative hazards that trained networks predict."""

import numpy as np

from intervalbench.arrays import Curves, Floats
from intervalbench.models.neural.death.clocks import Clocks, place_times
from intervalbench.models.neural.death.equation import knot_ratios, run_layers, solve
from intervalbench.models.neural.death.trainer import ROWS_A_BLOCK


def transition_curves(X: Floats, weights: dict[str, Floats], clocks: Clocks) -> Curves:
    """The three cumulative hazards of standardised rows, from the folds' mean log hazard ratios."""
    knots, weights = clocks["knots"], {name: each.astype(float) for name, each in weights.items()}
    blocks = np.array_split(X, len(X) // ROWS_A_BLOCK + 1)
    logs = [run_layers(np, weights, block, len(knots))[-1].mean(axis=0) for block in blocks]
    ratios = knot_ratios(np, np.vstack(logs)[None], place_times(clocks, knots[None]))[0]
    return lambda times: solve(np, ratios, place_times(clocks, times))[1].swapaxes(0, 1)
