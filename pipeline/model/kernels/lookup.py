"""Weighted sums of table rows. The number of terms is compiled in, so that their loop unrolls."""

import numpy as np

from pipeline.model.kernels.runtime import parallel_kernel
from pipeline.model.kernels.simd import Block, Shape, accumulate, load, store, zeros

Array = np.ndarray


def forward(table: Array, rows: Array, weights: Array) -> Array:
    members, _, d = table.shape
    y = np.empty((members, len(rows), d), np.float32)
    _forward(members, table, rows, weights, y, Shape(rows.shape[1], d))
    return y


def backward(dy: Array, table: Array, rows: Array, weights: Array) -> tuple[Array, ...]:
    dtable = np.zeros_like(table)
    _backward(len(table), dy, rows, weights, dtable, Shape(rows.shape[1], table.shape[2]))
    return (dtable,)


@parallel_kernel
def _forward(m: int, table: Array, rows: Array, weights: Array, y: Array, terms: Block) -> None:
    for cell in range(len(rows)):
        token = zeros(terms.row)
        for term in range(terms.rows):
            token += weights[cell, term] * load(table, (m, rows[cell, term]), terms.row)
        store(y, (m, cell), token)


@parallel_kernel
def _backward(m: int, dy: Array, rows: Array, weights: Array, dtable: Array, terms: Block) -> None:
    for cell in range(len(rows)):
        dtoken = load(dy, (m, cell), terms.row)
        for term in range(terms.rows):
            accumulate(dtable, (m, rows[cell, term]), weights[cell, term] * dtoken)
