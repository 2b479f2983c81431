"""The attention sublayer with the norms on either side of it.

Heads may be two numbers wide, too narrow to vectorize. So each lane takes one table row, and
a tile of rows with about as many cells runs as one: `slots[position, lane]` names the cells.
The backward pass keeps nothing from the forward pass; it recomputes each tile in cache.
"""

import math

import numpy as np
from numba import prange

from pipeline.model.kernels.lanes import exp2, from_lanes, relu, scratch, to_lanes
from pipeline.model.kernels.norm import normalize, normalize_backward, sum_lanes
from pipeline.model.kernels.runtime import helper, parallel_kernel, shard_count
from pipeline.model.kernels.simd import (
    LANES,
    Block,
    Shape,
    accumulate,
    if_positive,
    load,
    maximum,
    store,
    total,
    zeros,
)

Array = np.ndarray
# A tile's working arrays, each [depth, d, lanes]. Gradients use a second set.
_QUERY, _KEY, _VALUE, _OUTPUT, _INPUT, _NORMED, _MIXED, _KEEP, _SUM, _PLANES = range(10)
_FAR_BELOW = -1e30  # stands for minus infinity, but survives a row with no cell


def forward(
    x: Array, norms: Array, projections: Array, keep: Array,
    slots: Array, tiles: Array, observed: int, heads: int,
) -> Array:  # fmt: skip
    y = np.empty_like(x)
    shards = shard_count(len(x), len(tiles) - 1)
    _forward(x, norms, projections, keep, slots, tiles, observed, y, shards, *_shapes(x, heads))
    return y


def backward(
    dy: Array, x: Array, norms: Array, projections: Array, keep: Array,
    slots: Array, tiles: Array, observed: int, heads: int,
) -> tuple[Array, ...]:  # fmt: skip
    shards = shard_count(len(x), len(tiles) // 2)
    dx = np.empty_like(x)
    dnorms = np.empty((shards, *norms.shape), np.float32)
    dprojections = np.empty((shards, *projections.shape), np.float32)
    _backward(
        dy, x, norms, projections, keep, slots, tiles, observed,
        dx, dnorms, dprojections, *_shapes(x, heads),
    )  # fmt: skip
    return dx, dnorms.sum(0), dprojections.sum(0)


def _shapes(x: Array, heads: int) -> tuple[Block, Block]:
    return Shape(x.shape[2], LANES), Shape(x.shape[2] // heads, LANES)


@parallel_kernel
def _forward(
    x: Array, norms: Array, projections: Array, keep: Array,
    slots: Array, tiles: Array, observed: int, y: Array, shards: int, token: Block, head: Block,
) -> None:  # fmt: skip
    for task in prange(len(x) * shards):
        m, shard = divmod(np.int64(task), shards)
        work, present, weights = _workspace(tiles, token)
        for turn in range(shard, len(tiles) - 1, shards):
            cells = slots[tiles[turn] : tiles[turn + 1]]
            _load_tile(x[m], keep[m], cells, observed, work, present, token)
            _run_tile(norms[m], projections[m], work, present, weights, len(cells), token, head)
            normalize(work[_SUM], norms[m, 1], work[_SUM], len(cells), token)
            from_lanes(work[_SUM], cells, y[m], token)


@helper
def _workspace(tiles: Array, token: Block) -> tuple[Array, Array, Array]:
    depth = tiles[1] - tiles[0]  # the first tile is the deepest
    planes = scratch(_PLANES * depth, token).reshape(_PLANES, depth, token.rows, token.width)
    return planes, scratch(depth, token.row), scratch(depth, token.row)


@helper
def _load_tile(
    x: Array, keep: Array, cells: Array, observed: int, work: Array, present: Array, token: Block
) -> None:
    to_lanes(x, cells, work[_INPUT], token)
    if len(keep):
        to_lanes(keep, cells, work[_KEEP], token)
    for p in range(len(cells)):
        for lane in range(token.width):
            present[p, 0, lane] = (cells[p, lane] >= 0) & (cells[p, lane] < observed)
        if len(keep):
            store(work, (_KEEP, p), load(work, (_KEEP, p), token) * load(present, p, token.row))
        else:
            store(work, (_KEEP, p), zeros(token) + load(present, p, token.row))


@helper
def _run_tile(
    norms: Array, projections: Array, work: Array, present: Array, weights: Array,
    depth: int, token: Block, head: Block,
) -> None:  # fmt: skip
    """From `_INPUT` to `_SUM`, which is x + attention(norm1(x))."""
    normalize(work[_INPUT], norms[0], work[_NORMED], depth, token)
    for which in (_QUERY, _KEY, _VALUE):
        _project(work[_NORMED], projections[which], work[which], depth, token)
    for h in range(0, token.rows, head.rows):
        for i in range(depth):
            share = _softmax(work, present, weights, i, h, depth, head)
            mixed = zeros(head)
            for j in range(depth):
                mixed += load(weights, j, head.row) * load(work, (_VALUE, j, h), head)
            store(work, (_MIXED, i, h), mixed * share)
    _project(work[_MIXED], projections[_OUTPUT], work[_OUTPUT], depth, token)
    for p in range(depth):
        attended = load(work, (_OUTPUT, p), token) * load(work, (_KEEP, p), token)
        store(work, (_SUM, p), load(work, (_INPUT, p), token) + attended)


@helper
def _project(x: Array, matrix: Array, y: Array, depth: int, token: Block) -> None:
    for p in range(depth):
        inputs = load(x, p, token)
        for out in range(token.rows):
            store(y, (p, out), relu(total(load(matrix, out, token.column) * inputs)))


@helper
def _softmax(
    work: Array, present: Array, weights: Array, i: int, h: int, depth: int, head: Block
) -> Block:
    """Write how much position i attends to each other; return the factor that makes it sum to 1."""
    query = load(work, (_QUERY, i, h), head) * (math.log2(math.e) / math.sqrt(head.rows))
    highest = zeros(head.row)  # queries and keys are never negative
    for j in range(depth):
        absent = _FAR_BELOW - load(present, j, head.row) * _FAR_BELOW
        score = total(query * load(work, (_KEY, j, h), head)) + absent
        store(weights, j, score)
        highest = maximum(highest, score)
    mass = zeros(head.row)
    for j in range(depth):
        weight = exp2(load(weights, j, head.row) - highest)
        store(weights, j, weight)
        mass += weight
    return 1.0 / maximum(mass, 1.0)  # the mass is below 1 only where it is 0


@parallel_kernel
def _backward(
    dy: Array, x: Array, norms: Array, projections: Array, keep: Array,
    slots: Array, tiles: Array, observed: int,
    dx: Array, dnorms: Array, dprojections: Array, token: Block, head: Block,
) -> None:  # fmt: skip
    shards = len(dnorms)
    for task in prange(len(x) * shards):
        m, shard = divmod(np.int64(task), shards)
        work, present, weights = _workspace(tiles, token)
        grad = _workspace(tiles, token)[0]
        norm_sums, matrix_sums = scratch(4, token), scratch(4 * token.rows, token)
        for turn in range(shard, len(tiles) - 1, shards):
            cells = slots[tiles[turn] : tiles[turn + 1]]
            _load_tile(x[m], keep[m], cells, observed, work, present, token)
            _run_tile(norms[m], projections[m], work, present, weights, len(cells), token, head)
            to_lanes(dy[m], cells, grad[_SUM], token)
            _run_tile_backward(
                norms[m], projections[m], work, present, weights,
                grad, norm_sums, matrix_sums, len(cells), token, head,
            )  # fmt: skip
            from_lanes(grad[_INPUT], cells, dx[m], token)
        sum_lanes(norm_sums, dnorms[shard, m].reshape(-1, token.rows), token)
        sum_lanes(matrix_sums, dprojections[shard, m].reshape(-1, token.rows), token)


@helper
def _run_tile_backward(
    norms: Array, projections: Array, work: Array, present: Array, weights: Array,
    grad: Array, norm_sums: Array, matrix_sums: Array, depth: int, token: Block, head: Block,
) -> None:  # fmt: skip
    """From the sublayer's output gradient, left in `grad[_SUM]`, to `grad[_INPUT]`."""
    normalize_backward(grad[_SUM], work[_SUM], norms[1], norm_sums[2:], depth, token)
    for p in range(depth):
        store(grad, (_OUTPUT, p), load(grad, (_SUM, p), token) * load(work, (_KEEP, p), token))
        for plane in (_KEY, _VALUE, _MIXED, _NORMED):
            store(grad, (plane, p), zeros(token))
    _project_backward(work, grad, projections, matrix_sums, _MIXED, _OUTPUT, depth, token)
    for h in range(0, token.rows, head.rows):
        for i in range(depth):
            share = _softmax(work, present, weights, i, h, depth, head)
            dmixed = load(grad, (_MIXED, i, h), head) * share
            average = total(dmixed * load(work, (_MIXED, i, h), head))
            query, dquery = load(work, (_QUERY, i, h), head), zeros(head)
            for j in range(depth):
                weight = load(weights, j, head.row)
                surprise = total(dmixed * load(work, (_VALUE, j, h), head)) - average
                dscore = weight * surprise * (1 / math.sqrt(head.rows))
                dquery += dscore * load(work, (_KEY, j, h), head)
                accumulate(grad, (_KEY, j, h), dscore * query)
                accumulate(grad, (_VALUE, j, h), weight * dmixed)
            store(grad, (_QUERY, i, h), dquery)
    for which in (_QUERY, _KEY, _VALUE):
        _project_backward(work, grad, projections, matrix_sums, _NORMED, which, depth, token)
    normalize_backward(grad[_NORMED], work[_INPUT], norms[0], norm_sums[:2], depth, token)
    for p in range(depth):
        store(grad, (_INPUT, p), load(grad, (_SUM, p), token) + load(grad, (_NORMED, p), token))


@helper
def _project_backward(
    work: Array, grad: Array, projections: Array, matrix_sums: Array,
    source: int, result: int, depth: int, token: Block,
) -> None:  # fmt: skip
    for p in range(depth):
        active = if_positive(load(grad, (result, p), token), load(work, (result, p), token))
        store(grad, (result, p), active)
        dsource = load(grad, (source, p), token)
        for out in range(token.rows):
            row = load(projections, (result, out), token.column)
            dsource += row * load(grad, (result, p, out), token.row)
        store(grad, (source, p), dsource)
    for out in range(token.rows):
        drow = load(matrix_sums, result * token.rows + out, token)
        for p in range(depth):
            drow += load(work, (source, p), token) * load(grad, (result, p, out), token.row)
        store(matrix_sums, result * token.rows + out, drow)
