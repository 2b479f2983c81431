"""How kernels are compiled, cached and spread over cores."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

import joblib
import numba
import platformdirs
from numba.core import caching

Compiled = Callable[..., Any]

_FOLDER = Path(__file__).parent
_DIGEST = hashlib.sha256(b"".join(p.read_bytes() for p in sorted(_FOLDER.glob("*.py")))).hexdigest()
# Gradients are summed per shard, so a fixed count gives the same bytes on 1 to 4 threads.
_SHARDS = 4


class _ByContent(caching.UserWideCacheLocator):
    """Files compiled code under a hash of this folder.

    Numba's own cache goes by one file's path. It would miss an edit to a helper, and compile
    again for each copy that `dvc exp run --temp` or an MLflow model makes.
    """

    def get_cache_path(self) -> str:
        root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("naim")
        return str(Path(root, "kernels", _DIGEST[:16]))

    @classmethod
    def from_function(cls, py_func: Compiled, py_file: str) -> Any:
        return super().from_function(py_func, py_file) if Path(py_file).parent == _FOLDER else None


caching.CacheImpl._locator_classes.insert(0, _ByContent)


def helper(function: Compiled) -> Compiled:
    """Compile a function that only other compiled code calls."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    compiled: Compiled = numba.njit(function, error_model="numpy", **options)
    return compiled


def kernel(function: Compiled, *, parallel: bool = False) -> Compiled:
    """Compile a function that Python calls, and keep the result on disk."""
    # Only `prange` loops fan out; array expressions are too small to be worth it.
    only_prange = {
        **dict.fromkeys(("comprehension", "reduction", "inplace_binop", "setitem"), False),
        **dict.fromkeys(("numpy", "stencil", "fusion"), False),
    }
    compiled = numba.njit(
        function,
        nogil=True,
        error_model="numpy",
        no_cfunc_wrapper=True,
        parallel=only_prange if parallel else False,
    )
    with suppress(RuntimeError):  # nowhere to write: compile in each process
        compiled.enable_caching()
    return compiled


_one_at_a_time = threading.Lock()
_pool_owner: list[int] = []
_threads = ContextVar("threads", default=1)


def parallel_kernel(function: Compiled) -> Compiled:
    """A `kernel` whose `prange` loop runs on the threads that `cores` allows."""
    compiled = kernel(function, parallel=True)

    def launch(*arguments: Any) -> Any:
        # Numba's fallback pool, used where there is no OpenMP, aborts on concurrent calls.
        with _one_at_a_time if _pool() == "workqueue" else nullcontext():
            return compiled(*arguments)

    return launch


@cache
def _pool() -> str:
    numba.get_num_threads()  # starts it
    _pool_owner.append(os.getpid())
    return str(numba.threading_layer())


def was_forked() -> bool:
    """Whether this process was forked from one whose OpenMP threads had started, and lost them."""
    return bool(_pool_owner) and _pool_owner[0] != os.getpid()


@cache
def _usable_cores() -> int:
    return int(joblib.cpu_count())  # unlike Numba's count, this honours a container's quota


def shard_count(members: int, pieces: int) -> int:
    """Into how many shards to cut one member's `pieces` of work."""
    wanted = -(-max(_SHARDS, _threads.get()) // members)
    return wanted if pieces >= wanted else max(1, pieces // 2 * 2)


@contextmanager
def cores(n_jobs: int | None) -> Iterator[None]:
    """Run kernels and PyTorch on `n_jobs` threads. None or -1: all; -2: all but one."""
    import torch  # before Numba starts its threads, so that both share one OpenMP pool

    before = torch.get_num_threads(), numba.get_num_threads()
    available = 1 if was_forked() else min(numba.config.NUMBA_NUM_THREADS, _usable_cores())
    wanted = -1 if n_jobs is None else n_jobs
    threads = max(1, min(available, wanted if wanted > 0 else available + 1 + wanted))
    torch.set_num_threads(threads)
    numba.set_num_threads(threads)
    token = _threads.set(threads)
    try:
        yield
    finally:
        _threads.reset(token)
        torch.set_num_threads(before[0])
        numba.set_num_threads(before[1])
