"""The feed-forward sublayer, without ever storing its hidden layer.

With 6 inputs and 1,000 hidden units, moving that layer through memory costs far more than
computing it twice. Each inner loop below keeps one block in registers and streams past it.
"""

import numpy as np

from pipeline.model.kernels.lanes import cleared, consecutive, from_lanes, relu, scratch, to_lanes
from pipeline.model.kernels.processor import LANES, REGISTERS
from pipeline.model.kernels.runtime import helper, kernel, parallel_kernel, shard_count
from pipeline.model.kernels.simd import (
    Block,
    Shape,
    accumulate,
    fold,
    if_positive,
    lane_total,
    load,
    store,
    total,
    zeros,
)

Array = np.ndarray
_RUN = 32  # how many units or cells stream past a block, so that their values stay in L1


def forward(x: Array, w_in: Array, b_in: Array, w_out: Array, b_out: Array) -> Array:
    members, cells, d = x.shape
    y = np.empty_like(x)
    shards = shard_count(members, cells // 128)
    _forward(members * shards, x, w_in, b_in, w_out, b_out, y, shards, _widest(d))
    return y


def backward(
    dy: Array, x: Array, w_in: Array, b_in: Array, w_out: Array, b_out: Array
) -> tuple[Array, ...]:
    members, cells, d = x.shape
    dx, *gradients = (np.empty_like(array) for array in (x, w_in, b_in, w_out, b_out))
    shards, wide = shard_count(members, cells // 256), _widest(d)
    units, weights, partial = _lay_out(w_in, b_in, w_out, shards, wide)
    _backward(members * shards, dy, x, weights, dx, partial, shards, wide, Shape(d, LANES))
    _gather(members * 2, dy, partial, units, *gradients, shards, wide)
    return dx, *gradients


def _widest(d: int) -> Block:
    """The widest block of d rows that leaves a register for each of its columns' results."""
    vectors = next((n for n in (4, 2) if n * (d + 1) < REGISTERS), 1)  # LLVM needs a power of two
    return Shape(d, LANES * vectors)


@parallel_kernel
def _forward(
    task: int, x: Array, w_in: Array, b_in: Array, w_out: Array, b_out: Array, y: Array,
    shards: int, wide: Block,
) -> None:  # fmt: skip
    m, shard = divmod(task, shards)
    _forward_shard(x[m], w_in[m], b_in[m], w_out[m], b_out[m], y[m], shard, shards, wide)


@helper
def _forward_shard(
    x: Array, w_in: Array, b_in: Array, w_out: Array, b_out: Array, y: Array,
    shard: int, shards: int, wide: Block,
) -> None:  # fmt: skip
    """Cells lie in the lanes, and hidden units stream past."""
    inputs, outputs, hidden = scratch(1, wide), scratch(1, wide), scratch(_RUN, wide.row)
    slots = consecutive(*_share(len(x), shard, shards, wide.width), wide.width)
    for b in range(len(slots)):
        to_lanes(x, slots[b : b + 1], inputs, wide)
        store(outputs, 0, zeros(wide) + load(b_out, 0, wide.column))
        for first in range(0, len(w_in), _RUN):
            last = min(first + _RUN, len(w_in))
            tokens = load(inputs, 0, wide)
            for unit in range(first, last):
                weighted = total(load(w_in, unit, wide.column) * tokens)
                store(hidden, unit - first, relu(weighted + load(b_in, unit, wide.single)))
            sums = load(outputs, 0, wide)
            for unit in range(first, last):
                sums += load(w_out, unit, wide.column) * load(hidden, unit - first, wide.row)
            store(outputs, 0, sums)
        from_lanes(outputs, slots[b : b + 1], y, wide)


@helper
def _share(cells: int, shard: int, shards: int, step: int) -> tuple[int, int]:
    """A shard's range of cells, starting on a multiple of `step`."""
    steps = -(-cells // step)
    return steps * shard // shards * step, min(cells, steps * (shard + 1) // shards * step)


_IN, _OUT, _BIAS = range(3)  # the planes of weights laid out with hidden units in the lanes


@kernel
def _lay_out(
    w_in: Array, b_in: Array, w_out: Array, shards: int, wide: Block
) -> tuple[Array, Array, Array]:
    """The hidden units' slots, the weights in those, and room for each shard's gradients."""
    members = len(w_in)
    units = consecutive(0, w_in.shape[1], wide.width)
    weights = _unit_blocks(members, len(units), wide)
    for m in range(members):
        to_lanes(w_in[m], units, weights[m, _IN], wide)
        to_lanes(w_out[m], units, weights[m, _OUT], wide)
        to_lanes(b_in[m], units, weights[m, _BIAS], wide.row)
    return units, weights, _unit_blocks(members * shards, len(units), wide)


@parallel_kernel
def _backward(
    task: int, dy: Array, x: Array, weights: Array, dx: Array, partial: Array,
    shards: int, wide: Block, narrow: Block,
) -> None:  # fmt: skip
    m, shard = divmod(task, shards)
    _backward_shard(dy[m], x[m], weights[m], dx[m], partial[task], shard, shards, wide, narrow)


@parallel_kernel
def _gather(
    task: int, dy: Array, partial: Array, units: Array,
    dw_in: Array, db_in: Array, dw_out: Array, db_out: Array, shards: int, wide: Block,
) -> None:  # fmt: skip
    """Sum the shards' gradients, and take them out of the lanes."""
    m, plane = divmod(task, 2)
    own = partial[m * shards : (m + 1) * shards]
    from_lanes(_sum_shards(own, plane, wide), units, dw_in[m] if plane == _IN else dw_out[m], wide)
    if plane == _IN:
        from_lanes(_sum_shards(own, _BIAS, wide.row), units, db_in[m], wide.row)
    else:
        _sum_cells(dy[m], db_out[m], wide.column)


@helper
def _unit_blocks(copies: int, blocks: int, wide: Block) -> Array:
    return scratch(copies * 3 * blocks, wide).reshape(copies, 3, blocks, wide.rows, wide.width)


@helper
def _sum_shards(partial: Array, plane: int, shape: Block) -> Array:
    for shard in range(1, len(partial)):
        for b in range(partial.shape[2]):
            accumulate(partial, (0, plane, b), load(partial, (shard, plane, b), shape))
    return partial[0, plane]


@helper
def _sum_cells(dy: Array, result: Array, column: Block) -> None:
    sums = zeros(column)
    for cell in range(len(dy)):
        sums += load(dy, cell, column)
    store(result, 0, sums)


@helper
def _backward_shard(
    dy: Array, x: Array, weights: Array, dx: Array, dweights: Array,
    shard: int, shards: int, wide: Block, narrow: Block,
) -> None:  # fmt: skip
    """Hidden units lie in the lanes, and cells stream past."""
    hidden, dhidden = scratch(_RUN, wide.row), scratch(_RUN, wide.row)
    dx_lanes = cleared(scratch(_RUN, narrow), narrow)
    cleared(dweights[_IN], wide)
    cleared(dweights[_OUT], wide)
    cleared(dweights[_BIAS], wide.row)
    start, stop = _share(len(x), shard, shards, 1)
    for first in range(start, stop, _RUN):
        run = min(_RUN, stop - first)
        for b in range(weights.shape[1]):
            w_in, bias = load(weights, (_IN, b), wide), load(weights, (_BIAS, b), wide.row)
            for c in range(run):
                store(hidden, c, relu(total(load(x, first + c, wide.column) * w_in) + bias))

            w_out = load(weights, (_OUT, b), wide)
            for c in range(run):
                incoming = total(load(dy, first + c, wide.column) * w_out)
                store(dhidden, c, if_positive(incoming, load(hidden, c, wide.row)))

            dw_out = load(dweights, (_OUT, b), wide)
            for c in range(run):
                dw_out += load(dy, first + c, wide.column) * load(hidden, c, wide.row)
            store(dweights, (_OUT, b), dw_out)

            dw_in = load(dweights, (_IN, b), wide)
            for c in range(run):
                dw_in += load(x, first + c, wide.column) * load(dhidden, c, wide.row)
            store(dweights, (_IN, b), dw_in)

            dbias = load(dweights, (_BIAS, b), wide.row)
            for c in range(run):
                dbias += load(dhidden, c, wide.row)
            store(dweights, (_BIAS, b), dbias)

            w_in = load(weights, (_IN, b), wide)
            for c in range(run):
                store(
                    dx_lanes, c, fold(load(dx_lanes, c, narrow), w_in * load(dhidden, c, wide.row))
                )
        for c in range(run):
            store(dx, first + c, lane_total(load(dx_lanes, c, narrow)))
            store(dx_lanes, c, zeros(narrow))
