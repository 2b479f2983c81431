"""From Python functions to machine code, with each line optimized once.

Left alone, Numba optimizes and assembles a helper, then again inside each of its callers, and
three more times around a `prange`. That was most of the first run's wait.
"""

import gc
import inspect
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import numba
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

from pipeline import progress
from pipeline.model.kernels.background import compile_elsewhere
from pipeline.model.kernels.cache import KernelCache
from pipeline.model.kernels.runtime import Compiled, NotCompiled, may_compile
from pipeline.model.kernels.tasks import run_tasks

_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_NOTICE = "Compiling kernels for this processor. That takes some seconds, and only the first time."
# The arguments are spelt out, because Numba takes 30 microseconds to look into `*arguments`.
_ALL_TASKS = """
def {name}(tasks, threads, {arguments}):
    if not run_tasks(one, tasks, threads, ({arguments},)):
        raise MemoryError
"""


class _ForLinkingOnly(JITCodeLibrary):
    """A helper's code, which is optimized and assembled as part of the kernels that call it."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _HelperCompiler(Compiler):
    def __init__(self, typing: Any, target: Any, _: Any, *others: Any) -> None:
        super().__init__(typing, target, _ForLinkingOnly(target.codegen(), "helper"), *others)
        self.state.flags.no_compile = True


class _HelperDispatcher(CPUDispatcher):
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """One version serves all constant arguments."""
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)

    def add_overload(self, result: Any) -> None:
        """Callers find a function by its entry point. This has none, so its description serves."""
        result.library.finalize()
        self.targetctx.insert_user_function(result.fndesc, result.fndesc, [result.library])
        self.overloads[result.signature.args] = result._replace(entry_point=result.fndesc)


class _KernelDispatcher(CPUDispatcher):
    def __init__(self, function: Compiled) -> None:
        super().__init__(function, targetoptions=_OPTIONS | {"nogil": True})
        name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        self._cache = KernelCache(name, self.targetctx.codegen().magic_tuple())

    def compile(self, signature: Any) -> Any:
        if self._cache.has(signature):
            return super().compile(signature)
        if not may_compile.get():
            compile_elsewhere(self.py_func, signature)
            raise NotCompiled
        with progress.paused(), self._cache.turn_to_compile(signature), _without_collecting():
            if not self._cache.has(signature):
                progress.say_once(_NOTICE)
            return super().compile(signature)


class _ParallelDispatcher(_KernelDispatcher):
    def launch(self, tasks: int, threads: int, arguments: tuple[Any, ...]) -> None:
        # Numba's fallback pool, used where there is no OpenMP, aborts on concurrent calls.
        with _one_at_a_time if threads > 1 and _pool() == "workqueue" else nullcontext():
            self(tasks, min(threads, numba.config.NUMBA_NUM_THREADS), *arguments)


_one_at_a_time = threading.Lock()


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Numba makes so many objects that all of PyTorch's would be searched for garbage, often."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def _pool() -> str:
    """Start Numba's threads. That resets OpenMP's count of them, which is PyTorch's too."""
    torch = sys.modules.get("torch")
    before = torch.get_num_threads() if torch else 0
    numba.get_num_threads()
    if torch:
        torch.set_num_threads(before)
    return str(numba.threading_layer())


def helper(function: Compiled) -> Any:
    options = _OPTIONS | {"no_cpython_wrapper": True}
    return _HelperDispatcher(function, targetoptions=options, pipeline_class=_HelperCompiler)


def kernel(function: Compiled) -> Any:
    return _KernelDispatcher(function)


def parallel_kernel(function: Compiled) -> Any:
    _pool()  # the compiled code links to it
    name, arguments = function.__name__, ", ".join([*inspect.signature(function).parameters][1:])
    scope = {"__name__": function.__module__, "run_tasks": run_tasks, "one": helper(function)}
    exec(_ALL_TASKS.format(name=name, arguments=arguments), scope)
    return _ParallelDispatcher(scope[name])
