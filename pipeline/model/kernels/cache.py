"""Compiled kernels on disk.

Numba's own cache numbers its files without a lock, so two processes can leave one size's code
under another's name. It also goes by one source file's path: it would miss an edit to a helper,
and compile again for each copy that `dvc exp run --temp` or an MLflow model makes. Here a file is
named after all that its code depends on, and appears whole or not at all.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs
from filelock import FileLock
from numba.core import caching, serialize
from numba.core.compiler import CompileResult

from pipeline.disk import atomic
from pipeline.model.kernels.processor import LANES, REGISTERS

_LONGEST_WAIT = 60  # seconds; a process that holds a lock for longer may have been suspended


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


_SOURCES = _short_hash(b"".join(p.read_bytes() for p in sorted(Path(__file__).parent.glob("*.py"))))


class KernelCache(caching.NullCache):
    """One kernel's files, one for each signature."""

    def __init__(self, name: str, processor: object) -> None:
        root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("naim")
        self._folder, self._name = Path(root, "kernels", _SOURCES), name
        tools = sys.version, numba.__version__
        self._platform = tools, processor, LANES, REGISTERS

    def path(self, signature: Any) -> Path:
        variant = _short_hash(f"{signature} {self._platform}".encode())
        return self._folder / f"{self._name}-{variant}.nbc"

    def has(self, signature: Any) -> bool:
        return os.access(self.path(signature), os.R_OK)

    @contextmanager
    def turn_to_compile(self, signature: Any) -> Iterator[None]:
        """Wait for any process that is compiling this. That only saves work, so it may fail."""
        with ExitStack() as stack:
            with suppress(OSError, NotImplementedError):
                lock = FileLock(self.path(signature).with_suffix(".lock"), _LONGEST_WAIT)
                stack.enter_context(lock)
            yield

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            parts = pickle.loads(self.path(signature).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return CompileResult._rebuild(context, *parts)

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses that hold in this process alone
            return
        with suppress(OSError), atomic(self.path(signature)) as partial:  # it may be read-only
            partial.write_bytes(serialize.dumps(result._reduce()))
