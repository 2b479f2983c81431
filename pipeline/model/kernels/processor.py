"""The vector unit that kernels are compiled for. It is found without importing Numba."""

import os

from numpy._core._multiarray_umath import __cpu_features__


def _features() -> set[str]:
    """This processor's, unless Numba is told to compile for another."""
    if (stated := os.environ.get("NUMBA_CPU_FEATURES")) is not None:
        return {name[1:] for name in stated.split(",") if name.startswith("+")}
    if os.environ.get("NUMBA_CPU_NAME") == "generic":
        return set()
    return {name.lower() for name, is_present in __cpu_features__.items() if is_present}


def _vector_unit(features: set[str]) -> tuple[int, int]:
    """Lanes in a vector, and the number of registers."""
    if "avx512f" in features:
        return 16, 32
    if features & {"avx", "avx2"}:
        return 8, 16
    return 4, 32 if "neon" in features else 16


LANES, REGISTERS = _vector_unit(_features())
