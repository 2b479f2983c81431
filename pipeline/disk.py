"""Writing files so that a half-written one never passes as whole, and hashing them."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import ZIP_DEFLATED, ZipFile

if TYPE_CHECKING:
    import numpy as np


@contextmanager
def atomic(path: Path, replacing: bool = False) -> Iterator[Path]:
    """Yield a temporary path for a file or a folder, which becomes `path` on success.

    A folder that is there already gives way only with `replacing`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        if replacing and path.is_dir():
            shutil.rmtree(path)
        partial.replace(path)
    except OSError as error:
        raise OSError(f"Could not write {path}: {error.strerror or error}") from None
    finally:
        if partial.is_dir() and not partial.is_symlink():
            shutil.rmtree(partial)
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def write_arrays(path: Path, arrays: Mapping[str, "np.ndarray"]) -> None:
    """As `numpy.savez_compressed`, at a compression level that is ten times as fast on masks."""
    import numpy as np

    with atomic(path) as partial, ZipFile(partial, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, array)


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def md5(path: Path) -> str:
    """The hash that DVC records for this file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def digest(*values: Any) -> str:
    """A short hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:32]
