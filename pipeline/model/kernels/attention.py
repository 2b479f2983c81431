"""The attention sublayer with the norms on either side of it.

Heads may be two numbers wide, too narrow to vectorize. So each lane takes one table row, and
a tile of rows with about as many cells runs as one: `slots[position, lane]` names the cells.
The backward pass keeps only what the softmax gave, and recomputes the rest of each tile in cache.
"""

import math

import numpy as np

from pipeline.model.kernels.lanes import cleared, exp2, from_lanes, relu, scratch, to_lanes
from pipeline.model.kernels.norm import normalize, normalize_backward, sum_lanes
from pipeline.model.kernels.processor import LANES
from pipeline.model.kernels.runtime import helper, parallel_kernel, shard_count
from pipeline.model.kernels.simd import (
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
_QUERY, _KEY, _VALUE, _OUTPUT, _INPUT, _NORMED, _KEEP, _SUM = range(8)
_MIXED, _HIGHEST, _SHARE, _PLANES = range(8, 12)  # the memo's planes
_FAR_BELOW = -1e30  # stands for minus infinity, but survives a row with no cell


def new_memo(x: Array, slots: Array, is_training: bool) -> Array:
    """Room for what `forward` leaves for `backward`."""
    positions = len(slots) if is_training else 0
    return np.empty((len(x), positions, _PLANES - _MIXED, x.shape[2], LANES), np.float32)


def forward(
    x: Array, norms: Array, projections: Array, keep: Array, memo: Array,
    slots: Array, tiles: Array, observed: int, heads: int,
) -> Array:  # fmt: skip
    y = np.empty_like(x)
    shards = shard_count(len(x), len(tiles) - 1)
    _forward(
        len(x) * shards, x, norms, projections, keep, memo, slots, tiles, observed,
        y, shards, *_shapes(x, heads),
    )  # fmt: skip
    return y


def backward(
    dy: Array, x: Array, norms: Array, projections: Array, keep: Array, memo: Array,
    slots: Array, tiles: Array, observed: int, heads: int,
) -> tuple[Array, ...]:  # fmt: skip
    shards = shard_count(len(x), len(tiles) // 2)
    dx = np.empty_like(x)
    dnorms = np.empty((shards, *norms.shape), np.float32)
    dprojections = np.empty((shards, *projections.shape), np.float32)
    _backward(
        len(x) * shards, dy, x, norms, projections, keep, memo, slots, tiles, observed,
        dx, dnorms, dprojections, *_shapes(x, heads),
    )  # fmt: skip
    return dx, dnorms.sum(0), dprojections.sum(0)


def _shapes(x: Array, heads: int) -> tuple[Block, Block]:
    return Shape(x.shape[2], LANES), Shape(x.shape[2] // heads, LANES)


@parallel_kernel
def _forward(
    task: int, x: Array, norms: Array, projections: Array, keep: Array, memo: Array,
    slots: Array, tiles: Array, observed: int, y: Array, shards: int, token: Block, head: Block,
) -> None:  # fmt: skip
    m, shard = divmod(task, shards)
    work, offsets, scores = _workspace(tiles, token)
    for turn in range(_first_tile(tiles, shard, shards), _first_tile(tiles, shard + 1, shards)):
        cells = slots[tiles[turn] : tiles[turn + 1]]
        _load_tile(x[m], keep[m], cells, observed, work, offsets, token)
        _before_attending(norms[m], projections[m], work, len(cells), token)
        _attend(work, offsets, scores, len(cells), token, head)
        for p in range(len(cells) if memo.size else 0):
            for plane in range(_MIXED, _PLANES):
                store(memo, (m, tiles[turn] + p, plane - _MIXED), load(work, (plane, p), token))
        _after_attending(projections[m], work, len(cells), token)
        normalize(work[_SUM], norms[m, 1], work[_SUM], len(cells), token)
        from_lanes(work[_SUM], cells, y[m], token)


@helper
def _first_tile(tiles: Array, shard: int, shards: int) -> int:
    """Shards are runs of cells, as in the feed-forward, so that tokens stay in one core's cache."""
    tile, start = 0, tiles[-1] * shard / shards
    while tile < len(tiles) - 1 and tiles[tile] + tiles[tile + 1] < 2 * start:
        tile += 1
    return tile


@helper
def _workspace(tiles: Array, token: Block) -> tuple[Array, Array, Array]:
    depth = 0
    for tile in range(len(tiles) - 1):
        depth = max(depth, tiles[tile + 1] - tiles[tile])
    planes = scratch(_PLANES * depth, token).reshape(_PLANES, depth, token.rows, token.width)
    return planes, scratch(depth, token.row), scratch(depth, token.row)


@helper
def _load_tile(
    x: Array, keep: Array, cells: Array, observed: int, work: Array, offsets: Array, token: Block
) -> None:
    """Fill `_INPUT`. Where no observed cell stands, `offsets` is -inf and `_KEEP` is zero."""
    to_lanes(x, cells, work[_INPUT], token)
    if len(keep):
        to_lanes(keep, cells, work[_KEEP], token)
    for p in range(len(cells)):
        for lane in range(token.width):
            offsets[p, 0, lane] = 0 if 0 <= cells[p, lane] < observed else _FAR_BELOW
        kept = load(work, (_KEEP, p), token) if len(keep) else zeros(token) + 1.0
        store(work, (_KEEP, p), if_positive(kept, load(offsets, p, token.row) + 1.0))


@helper
def _before_attending(
    norms: Array, projections: Array, work: Array, depth: int, token: Block
) -> None:
    """From `_INPUT` to queries, keys and values."""
    normalize(work[_INPUT], norms[0], work[_NORMED], depth, token)
    for which in (_QUERY, _KEY, _VALUE):
        _project(work[_NORMED], projections[which], work[which], depth, token)


@helper
def _after_attending(projections: Array, work: Array, depth: int, token: Block) -> None:
    """From `_MIXED` to `_SUM`, which is x + attention(norm1(x))."""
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
def _attend(
    work: Array, offsets: Array, scores: Array, depth: int, token: Block, head: Block
) -> None:
    """From queries, keys and values to `_MIXED`. Softmax's two constants are kept for each head."""
    for h in range(0, token.rows, head.rows):
        for i in range(depth):
            query = _in_base_two(load(work, (_QUERY, i, h), head), head)
            highest = zeros(head.row)  # queries and keys are never negative
            for j in range(depth):
                score = total(query * load(work, (_KEY, j, h), head)) + load(offsets, j, head.row)
                store(scores, j, score)
                highest = maximum(highest, score)
            mass, mixed = zeros(head.row), zeros(head)
            for j in range(depth):
                weight = exp2(load(scores, j, head.row) - highest)
                mass += weight
                mixed += weight * load(work, (_VALUE, j, h), head)
            share = 1.0 / maximum(mass, 1.0)  # the mass is below 1 only where it is 0
            store(work, (_MIXED, i, h), mixed * share)
            store(work, (_HIGHEST, i, h), highest)
            store(work, (_SHARE, i, h), share)


@helper
def _in_base_two(query: Block, head: Block) -> Block:
    return query * (math.log2(math.e) / math.sqrt(head.rows))


@parallel_kernel
def _backward(
    task: int, dy: Array, x: Array, norms: Array, projections: Array, keep: Array, memo: Array,
    slots: Array, tiles: Array, observed: int,
    dx: Array, dnorms: Array, dprojections: Array, token: Block, head: Block,
) -> None:  # fmt: skip
    shards = len(dnorms)
    m, shard = divmod(task, shards)
    work, offsets, _ = _workspace(tiles, token)
    grad = _workspace(tiles, token)[0]
    norm_sums = cleared(scratch(4, token), token)
    matrix_sums = cleared(scratch(4 * token.rows, token), token)
    for turn in range(_first_tile(tiles, shard, shards), _first_tile(tiles, shard + 1, shards)):
        cells = slots[tiles[turn] : tiles[turn + 1]]
        _load_tile(x[m], keep[m], cells, observed, work, offsets, token)
        _before_attending(norms[m], projections[m], work, len(cells), token)
        for p in range(len(cells)):
            for plane in range(_MIXED, _PLANES):
                store(work, (plane, p), load(memo, (m, tiles[turn] + p, plane - _MIXED), token))
        _after_attending(projections[m], work, len(cells), token)
        to_lanes(dy[m], cells, grad[_SUM], token)
        _run_tile_backward(
            norms[m], projections[m], work, offsets,
            grad, norm_sums, matrix_sums, len(cells), token, head,
        )  # fmt: skip
        from_lanes(grad[_INPUT], cells, dx[m], token)
    sum_lanes(norm_sums, dnorms[shard, m].reshape(-1, token.rows), token)
    sum_lanes(matrix_sums, dprojections[shard, m].reshape(-1, token.rows), token)


@helper
def _run_tile_backward(
    norms: Array, projections: Array, work: Array, offsets: Array,
    grad: Array, norm_sums: Array, matrix_sums: Array, depth: int, token: Block, head: Block,
) -> None:  # fmt: skip
    """From the sublayer's output gradient, left in `grad[_SUM]`, to `grad[_INPUT]`."""
    normalize_backward(grad[_SUM], work[_SUM], norms[1], norm_sums[2:], depth, token)
    for p in range(depth):
        store(grad, (_OUTPUT, p), load(grad, (_SUM, p), token) * load(work, (_KEEP, p), token))
        for plane in (_KEY, _VALUE, _MIXED, _NORMED):
            store(grad, (plane, p), zeros(token))
    _project_backward(work, grad, projections, matrix_sums, _MIXED, _OUTPUT, depth, token)
    _attend_backward(work, offsets, grad, depth, token, head)
    for which in (_QUERY, _KEY, _VALUE):
        _project_backward(work, grad, projections, matrix_sums, _NORMED, which, depth, token)
    normalize_backward(grad[_NORMED], work[_INPUT], norms[0], norm_sums[:2], depth, token)
    for p in range(depth):
        store(grad, (_INPUT, p), load(grad, (_SUM, p), token) + load(grad, (_NORMED, p), token))


@helper
def _attend_backward(
    work: Array, offsets: Array, grad: Array, depth: int, token: Block, head: Block
) -> None:
    for h in range(0, token.rows, head.rows):
        for i in range(depth):
            dmixed = load(grad, (_MIXED, i, h), head) * load(work, (_SHARE, i, h), head.row)
            average = total(dmixed * load(work, (_MIXED, i, h), head))
            query = load(work, (_QUERY, i, h), head)
            highest = load(work, (_HIGHEST, i, h), head.row)
            scaled, dquery = _in_base_two(query, head), zeros(head)
            for j in range(depth):
                key = load(work, (_KEY, j, h), head)
                weight = exp2(total(scaled * key) + load(offsets, j, head.row) - highest)
                surprise = total(dmixed * load(work, (_VALUE, j, h), head)) - average
                dscore = weight * surprise * (1 / math.sqrt(head.rows))
                dquery += dscore * key
                accumulate(grad, (_KEY, j, h), dscore * query)
                accumulate(grad, (_VALUE, j, h), weight * dmixed)
            store(grad, (_QUERY, i, h), dquery)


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
