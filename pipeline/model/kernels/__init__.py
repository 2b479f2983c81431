"""Numba kernels: the CPU implementations of the operations in `pipeline.model.operations`."""

NORM_EPSILON = 1e-5
