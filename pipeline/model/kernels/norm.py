"""Layer normalization, for tokens that lie in vector lanes and as a kernel of its own.

`affine` is [2, d]: the gain, then the shift.
"""

import numpy as np

from pipeline.model.kernels import NORM_EPSILON
from pipeline.model.kernels.lanes import cleared, consecutive, from_lanes, scratch, to_lanes
from pipeline.model.kernels.processor import LANES
from pipeline.model.kernels.runtime import helper, parallel_kernel
from pipeline.model.kernels.simd import (
    Block,
    Shape,
    accumulate,
    lane_total,
    load,
    over_root,
    store,
    total,
)

Array = np.ndarray
_RUN = 16


@helper
def _standardize(x: Block, token: Block) -> tuple[Block, Block]:
    centred = x - total(x) * (1 / token.rows)
    scale = over_root(1.0, total(centred * centred) * (1 / token.rows) + NORM_EPSILON)
    return centred * scale, scale


@helper
def normalize(x: Array, affine: Array, y: Array, depth: int, token: Block) -> None:
    for p in range(depth):
        standard, _ = _standardize(load(x, p, token), token)
        store(y, p, standard * load(affine, 0, token.column) + load(affine, 1, token.column))


@helper
def normalize_backward(
    gradient: Array, x: Array, affine: Array, daffine: Array, depth: int, token: Block
) -> None:
    """Turn `gradient` from the output's into the input's; add to `daffine` lane by lane."""
    for p in range(depth):
        standard, scale = _standardize(load(x, p, token), token)
        dy = load(gradient, p, token)
        accumulate(daffine, 0, dy * standard)
        accumulate(daffine, 1, dy)
        g = dy * load(affine, 0, token.column)
        explained = (total(g) + standard * total(g * standard)) * (1 / token.rows)
        store(gradient, p, (g - explained) * scale)


@helper
def sum_lanes(blocks: Array, target: Array, token: Block) -> None:
    for b in range(len(blocks)):
        store(target, b, lane_total(load(blocks, b, token)))


def forward(x: Array, affine: Array) -> Array:
    y = np.empty_like(x)
    _forward(len(x), x, affine, y, Shape(x.shape[2], LANES))
    return y


def backward(dy: Array, x: Array, affine: Array) -> tuple[Array, ...]:
    dx, daffine = np.empty_like(x), np.empty_like(affine)
    _backward(len(x), dy, x, affine, dx, daffine, Shape(x.shape[2], LANES))
    return dx, daffine


@parallel_kernel
def _forward(m: int, x: Array, affine: Array, y: Array, token: Block) -> None:
    slots = consecutive(0, x.shape[1], LANES)
    tokens = scratch(_RUN, token)
    for first in range(0, len(slots), _RUN):
        run = slots[first : first + _RUN]
        to_lanes(x[m], run, tokens, token)
        normalize(tokens, affine[m], tokens, len(run), token)
        from_lanes(tokens, run, y[m], token)


@parallel_kernel
def _backward(
    m: int, dy: Array, x: Array, affine: Array, dx: Array, daffine: Array, token: Block
) -> None:
    slots = consecutive(0, x.shape[1], LANES)
    tokens = scratch(_RUN, token)
    gradient = scratch(_RUN, token)
    sums = cleared(scratch(2, token), token)
    for first in range(0, len(slots), _RUN):
        run = slots[first : first + _RUN]
        to_lanes(x[m], run, tokens, token)
        to_lanes(dy[m], run, gradient, token)
        normalize_backward(gradient, tokens, affine[m], sums, len(run), token)
        from_lanes(gradient, run, dx[m], token)
    sum_lanes(sums, daffine[m], token)
