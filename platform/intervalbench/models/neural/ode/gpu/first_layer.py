"""The two matrix products of the predictors, which a block's warps compute together."""

from typing import Any

import numpy as np

from intervalbench.models.neural.ode.gpu.memory import Network
from intervalbench.models.neural.ode.gpu.warp import (
    LANES,
    WARPS,
    at,
    cuda,
    on_gpu,
    this_lane,
    this_warp,
)

TILE = 8
"""A warp computes this many rows of a product at once, so that they share each value it loads."""


@on_gpu
def find_drives(network: Network, X: Any, columns: int, rows: Any, drives: Any) -> None:
    """Write u, the first layer's input from the predictors and the bias, for each of ``rows``."""
    _, weights, _, _, width = network
    sums, starts = cuda.local.array(TILE, np.float32), cuda.local.array(TILE, np.int64)
    for tile in range(this_warp(), _tiles(len(rows), width), WARPS):
        top, unit = _corner(tile, width)
        for i in range(TILE):
            sums[i], starts[i] = 0, rows[min(top + i, len(rows) - 1)] * columns
        for column in range(columns):
            weight = weights[at(column * width + unit)]
            for i in range(TILE):
                sums[i] += X[at(starts[i] + column)] * weight
        _write(sums, drives, top, len(rows), unit, width)


@on_gpu
def add_predictors(gradient: Network, X: Any, columns: int, rows: Any, by_drive: Any) -> None:
    """Turn the gradient in each row's u into the gradient in the predictors' weights."""
    _, by_weights, _, _, width = gradient
    sums = cuda.local.array(TILE, np.float32)
    for tile in range(this_warp(), _tiles(columns, width), WARPS):
        top, unit = _corner(tile, width)
        for i in range(TILE):
            sums[i] = 0
        for row in range(len(rows)):
            slope, start = by_drive[at(row * width + unit)], rows[at(row)] * columns
            for i in range(TILE):
                sums[i] += X[at(start + min(top + i, columns - 1))] * slope
        _write(sums, by_weights, top, columns, unit, width)


@on_gpu
def _tiles(height: int, width: int) -> int:
    return (height + TILE - 1) // TILE * (width // LANES)


@on_gpu
def _corner(tile: int, width: int) -> tuple[int, int]:
    """A tile's first row in the product, and this lane's column."""
    parts = width // LANES
    return tile // parts * TILE, tile % parts * LANES + this_lane()


@on_gpu
def _write(sums: Any, product: Any, top: int, height: int, unit: int, width: int) -> None:
    for i in range(TILE):
        if top + i < height:
            product[at((top + i) * width + unit)] = sums[i]
