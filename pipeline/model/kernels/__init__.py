"""Numba kernels: the CPU implementations of the operations in `pipeline.model.operations`."""

NORM_EPSILON = 1e-5
# Muon's odd polynomial, which takes a matrix's singular values towards 1.
NEWTON_SCHULZ, NEWTON_SCHULZ_ROUNDS = (3.4445, -4.775, 2.0315), 3
MUON_EPSILON = 1e-24
