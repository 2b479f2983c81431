"""Weighted sums of table rows."""

import numpy as np

from pipeline.model.kernels.runtime import parallel_kernel
from pipeline.model.kernels.simd import Block, Shape, accumulate, load, store, zeros

Array = np.ndarray


def forward(table: Array, rows: Array, weights: Array) -> Array:
    members, _, d = table.shape
    y = np.empty((members, len(rows), d), np.float32)
    _forward(members, table, rows, weights, y, Shape(1, d))
    return y


def backward(dy: Array, table: Array, rows: Array, weights: Array) -> tuple[Array, ...]:
    dtable = np.zeros_like(table)
    _backward(len(table), dy, rows, weights, dtable, Shape(1, table.shape[2]))
    return (dtable,)


@parallel_kernel
def _forward(m: int, table: Array, rows: Array, weights: Array, y: Array, vector: Block) -> None:
    for cell in range(len(rows)):
        token = zeros(vector)
        for term in range(rows.shape[1]):
            token += weights[cell, term] * load(table, (m, rows[cell, term]), vector)
        store(y, (m, cell), token)


@parallel_kernel
def _backward(m: int, dy: Array, rows: Array, weights: Array, dtable: Array, vector: Block) -> None:
    for cell in range(len(rows)):
        dtoken = load(dy, (m, cell), vector)
        for term in range(rows.shape[1]):
            accumulate(dtable, (m, rows[cell, term]), weights[cell, term] * dtoken)
