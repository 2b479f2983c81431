"""Declaring kernels, deciding when they are worth loading, and spreading them over cores.

Importing Numba and compiling cost far more than a few rows do. So until a process meets a large
job, its first predictions run on the operations' definitions, and later ones use a kernel only if
it is compiled already. Nothing here imports Numba before a kernel is called.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property
from types import ModuleType
from typing import Any

import joblib

Compiled = Callable[..., Any]

FEW_ROWS, FEW_CELLS = 32, 4096  # a job is large if it has more of either
_JOBS_WITHOUT_NUMBA = 10  # after so many small ones, this is a server or a notebook
# Gradients are summed per shard, so a fixed count gives the same bytes on 1 to 4 threads.
_SHARDS = 4


@dataclass
class _Process:
    jobs: int = 0
    waits_for_kernels: bool = False
    pool_owner: int | None = None  # the id of the process in which threads first ran


_process = _Process()
_threads = ContextVar("threads", default=1)
may_compile = ContextVar("may_compile", default=True)


class NotCompiled(Exception):
    """Ends a `without_waiting` block whose kernel would have to be compiled first."""


def wants_kernel(is_large: bool) -> bool:
    """Whether a job should try its kernel, which it then calls `without_waiting`."""
    if is_large:
        wait_for_kernels()
    return _process.waits_for_kernels or _process.jobs > _JOBS_WITHOUT_NUMBA


def wait_for_kernels() -> None:
    """From now on run every job on kernels, so that no result's last bit depends on the cache."""
    _process.waits_for_kernels = True


@contextmanager
def without_waiting() -> Iterator[None]:
    """Skip the rest of the block if it needs compiling and the process has met only small jobs."""
    token = may_compile.set(_process.waits_for_kernels)
    try:
        yield
    except NotCompiled:
        pass
    finally:
        may_compile.reset(token)


def _compiler() -> ModuleType:
    from pipeline.model.kernels import compiler

    return compiler


class _Function:
    """A function that Numba first sees when it is needed."""

    def __init__(self, function: Compiled) -> None:
        self.function = function


class _Helper(_Function):
    @cached_property
    def compiled(self) -> Any:
        return _compiler().helper(self.function)

    @property
    def _numba_type_(self) -> Any:
        return self.compiled._numba_type_

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


class _Kernel(_Function):
    @cached_property
    def compiled(self) -> Any:
        return _compiler().kernel(self.function)

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled(*arguments)


class _PlainAtFirst(_Kernel):
    def __init__(self, function: Compiled, few: int) -> None:
        super().__init__(function)
        self.few = few

    def __call__(self, *arguments: Any) -> Any:
        if wants_kernel(is_large=len(arguments[0]) > self.few):
            with without_waiting():
                return self.compiled(*arguments)
        return self.function(*arguments)


class _ParallelKernel(_Function):
    @cached_property
    def compiled(self) -> Any:
        return _compiler().parallel_kernel(self.function)

    def __call__(self, tasks: int, *arguments: Any) -> None:
        self.compiled.launch(tasks, min(tasks, _threads.get()), arguments)


def helper(function: Compiled) -> Compiled:
    """A function that kernels call. Where they run as plain Python, so does it."""
    return _Helper(function)


def kernel(function: Compiled) -> Compiled:
    """A function that Python calls. It is compiled once, and kept on disk."""
    return _Kernel(function)


def plain_up_to(few: int) -> Callable[[Compiled], Compiled]:
    """A `kernel` that is valid Python too, and may run so if its first array is this short."""
    return lambda function: _PlainAtFirst(function, few)


def parallel_kernel(function: Compiled) -> Compiled:
    """A `kernel` for one task. `f(3, x)` runs `f(0, x)`, `f(1, x)` and `f(2, x)` side by side."""
    return _ParallelKernel(function)


def shard_count(members: int, pieces: int) -> int:
    """Into how many shards to cut one member's `pieces` of work."""
    wanted = -(-max(_SHARDS, _threads.get()) // members)
    return wanted if pieces >= wanted else max(1, pieces // 2 * 2)


@cache
def _usable_cores() -> int:
    cores = int(joblib.cpu_count())  # unlike Numba's count, this honours a container's quota
    return min(cores, int(os.environ.get("NUMBA_NUM_THREADS", cores)))


@contextmanager
def cores(n_jobs: int | None) -> Iterator[None]:
    """Run one job's kernels and PyTorch on `n_jobs` threads. None or -1: all; -2: all but one."""
    import torch  # before Numba starts its threads, so that both share one OpenMP pool

    _process.jobs += 1
    _process.pool_owner = _process.pool_owner or os.getpid()
    was_forked = _process.pool_owner != os.getpid()  # OpenMP's threads do not survive that
    available = 1 if was_forked else _usable_cores()
    wanted = -1 if n_jobs is None else n_jobs
    threads = max(1, min(available, wanted if wanted > 0 else available + 1 + wanted))
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    token = _threads.set(threads)
    try:
        yield
    finally:
        _threads.reset(token)
        torch.set_num_threads(before)
