"""The kernel that is launched: one epoch of training and validation for each of many networks."""

import math
from typing import Any

import numpy as np

from intervalbench.models.neural import likelihood, optimiser
from intervalbench.models.neural.ode.gpu import scalars
from intervalbench.models.neural.ode.gpu.first_layer import add_predictors, find_drives
from intervalbench.models.neural.ode.gpu.memory import (
    Network,
    Rows,
    Scratch,
    State,
    network_in,
    trace_in,
)
from intervalbench.models.neural.ode.gpu.row import add_row, solve_row
from intervalbench.models.neural.ode.gpu.warp import (
    LANES,
    THREADS,
    WARPS,
    at,
    cuda,
    from_cpu_kernel,
    on_gpu,
    sum_of_lanes,
    this_lane,
    this_warp,
)
from intervalbench.models.neural.ode.kernel.backward import find_output_slopes
from intervalbench.models.neural.ode.kernel.compiling import named_for_its_sources

REGISTERS = 64
"""With this many registers for each thread, two blocks fit on each of a GPU's multiprocessors."""
BLOCKS_ON_A_MULTIPROCESSOR = 2

_find_output_slopes = from_cpu_kernel(find_output_slopes)
_interval_nll, _nll_slopes = on_gpu(likelihood.interval_nll), on_gpu(likelihood.nll_slopes)
_adam_rates, _adam_update = on_gpu(optimiser.adam_rates), on_gpu(optimiser.adam_update)


@cuda.jit(cache=True, max_registers=REGISTERS)
@named_for_its_sources
def train_epoch(
    jobs: Any, taken: Any, data: Rows, state: State, scratch: Scratch, losses: Any, inaccurate: Any
) -> None:
    """Carry out each job. A job with no batches is only validated.

    ``taken[0]`` counts the jobs that blocks have taken, and starts at 0. Each job's held-out losses
    go to its row of ``losses``. ``inaccurate`` is set to 1 for a job that missed the tolerance.
    """
    current, squares = cuda.shared.array(1, np.int32), cuda.shared.array(WARPS, np.float32)
    drives, by_drive = scratch.drives[cuda.blockIdx.x], scratch.by_drive[cuda.blockIdx.x]
    trace = nodes, _, steps = trace_in(scratch, cuda.blockIdx.x * WARPS + this_warp())
    while True:
        if cuda.threadIdx.x == 0:
            current[0] = cuda.atomic.add(taken, 0, 1)
        cuda.syncthreads()
        index = current[0]
        if index >= len(jobs):
            return
        job = jobs[index]
        network, gradient = network_in(state.weights, job), network_in(state.gradient, job)
        X, outcomes = data.X[job.X :], data.outcomes[job.outcomes :]
        if job.is_best:
            for i in range(job.weights + cuda.threadIdx.x, job.weights + job.n_weights, THREADS):
                state.best[i] = state.weights[i]
        # The held-out rows come last, as one more batch that gives no gradient.
        for batch in range(job.batches + 1):
            trains, start = batch < job.batches, job.order + batch * job.batch_size
            rows = data.held_out[job.held_out : job.held_out + job.n_held_out]
            if trains:
                rows = data.order[start : start + job.batch_size]
            find_drives(network, X, job.columns, rows, drives)
            cuda.syncthreads()
            for row in range(this_warp(), len(rows), WARPS):
                drive, outcome = drives[row * job.width :], outcomes[rows[row]]
                before, within, last, accurate = solve_row(
                    network, trace, drive, outcome, job.origin
                )
                if not accurate:
                    inaccurate[index] = 1
                hazard, bracketed, exact = nodes[last].hazard, outcome[3], outcome[4]
                # No lane may change a node until all have finished with it.
                cuda.syncwarp()
                if not trains:
                    loss = _interval_nll(scalars, before, within, hazard, bracketed, exact)
                    losses[index, row] = loss
                    continue
                if this_lane() == 0:
                    by_within, by_hazard = _nll_slopes(scalars, within, hazard, bracketed, exact)
                    taken_steps = steps[: last // 4]
                    _find_output_slopes(nodes, taken_steps, 1 / len(rows), by_within, by_hazard)
                cuda.syncwarp()
                add_row(network, gradient, trace, last, drive, by_drive[row * job.width :])
                cuda.syncwarp()
            cuda.syncthreads()
            if trains:
                add_predictors(gradient, X, job.columns, rows, by_drive)
                _close_gradient(network, gradient)
                cuda.syncthreads()
                _update(state, job, job.updates + batch + 1, squares)
                cuda.syncthreads()


@on_gpu
def _close_gradient(network: Network, gradient: Network) -> None:
    """Finish the last two layers' gradient from the sums over rows, as the CPU's kernel does."""
    _, _, second, last, width = network
    _, _, by_second, by_last, _ = gradient
    for j in range(this_lane(), width, LANES):
        value = np.float32(0)
        for unit in range(this_warp(), width + 1, WARPS):
            place = at(unit * width + j)
            value += by_second[place] * second[place]
            by_second[place] *= last[at(j)]
        cuda.atomic.add(by_last, at(j), value)


@on_gpu
def _update(state: State, job: Any, updates: int, squares: Any) -> None:
    """Take Adam's step, and clear the gradient for the next batch."""
    start, stop = job.weights + cuda.threadIdx.x, job.weights + job.n_weights
    total = np.float32(0)
    for i in range(start, stop, THREADS):
        total += state.gradient[i] * state.gradient[i]
    squares[this_warp()] = sum_of_lanes(total)
    cuda.syncthreads()
    total = sum_of_lanes(squares[this_lane()] if this_lane() < WARPS else np.float32(0))
    a, b, c, d, e = _adam_rates(scalars, job.learning_rate, float(updates), math.sqrt(total), 1.0)
    rates = np.float32(a), np.float32(b), np.float32(c), np.float32(d), np.float32(e)
    weights, mean, square, l1 = state.weights, state.mean, state.square, np.float32(job.l1)
    for i in range(start, stop, THREADS):
        weights[i], mean[i], square[i] = _adam_update(
            scalars, weights[i], mean[i], square[i], state.gradient[i], l1, rates
        )
        state.gradient[i] = 0
