"""Numba kernels: the CPU implementations of the operations in `pipeline.model.operations`."""
