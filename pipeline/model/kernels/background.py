"""Compiling in another process, while this one goes on answering without the kernel.

A thread would not do: it would hold the interpreter's lock, and the answers would wait after all.
"""

import importlib
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline.model.kernels.runtime import Compiled

_ROOT = Path(__file__).parents[3]  # an MLflow model brings its own copy of the package
_started: dict[tuple[str, str, Any], subprocess.Popen[bytes] | None] = {}


def compile_elsewhere(function: Compiled, signature: Any) -> None:
    """Start on this kernel, unless it was tried before or another is under way."""
    order = function.__module__, function.__name__, signature
    if order in _started or any(child and child.poll() is None for child in [*_started.values()]):
        return
    _started[order] = None
    search_path = os.pathsep.join([str(_ROOT), *sys.path])
    with suppress(OSError):  # the definitions go on serving
        _started[order] = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, pickle.dumps(order).hex()],
            env=os.environ | {"PYTHONPATH": search_path},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )


if __name__ == "__main__":
    module, name, signature = pickle.loads(bytes.fromhex(sys.argv[1]))
    getattr(importlib.import_module(module), name).compiled.compile(signature)
