"""Unpacking compressed files and archives, told by their first bytes and not by their names."""

import bz2
import gzip
import lzma
import re
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

from pipeline.errors import InputError
from pipeline.files.layout import Reading

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_MOST_LAYERS = 3
_DOCUMENT_PARTS = {"[Content_Types].xml", "content.xml"}  # such a zip is a workbook or a document
_ALWAYS_UNPACKED = 256 << 20
_MOST_GROWTH = 100


def first_bytes(file: BinaryIO) -> bytes:
    head = file.read(4096)
    file.seek(0)
    return head


@contextmanager
def unpacked(path: Path, reading: Reading) -> Iterator[BinaryIO]:
    """The innermost file, as a stream."""
    with ExitStack() as layers:
        file: BinaryIO = layers.enter_context(path.open("rb"))
        for _ in range(_MOST_LAYERS):
            if (inner := _inner_file(file, reading)) is None:
                break
            file = layers.enter_context(inner)
        yield file


@contextmanager
def on_disk(file: BinaryIO, path: Path) -> Iterator[Path]:
    """The path of an `unpacked` file, for formats that are not read from start to end."""
    with path.open("rb") as outer:
        is_packed = first_bytes(outer) != first_bytes(file)
    if not is_packed:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        with (copy := Path(folder, "table")).open("wb") as output:
            while block := file.read(8 << 20):
                output.write(block)
                check_growth(output.tell(), path)
        yield copy


def check_growth(size: int, packed: Path) -> None:
    if size > max(_ALWAYS_UNPACKED, _MOST_GROWTH * packed.stat().st_size):
        raise InputError(
            f"it unpacks to more than {_MOST_GROWTH} times its size, the limit. "
            "If it does hold a table, save that as CSV."
        )


def _inner_file(file: BinaryIO, reading: Reading) -> BinaryIO | None:
    head = first_bytes(file)
    for magic, decompress in _DECOMPRESSORS.items():
        if re.match(magic, head):
            return cast(BinaryIO, decompress(file))
    if head[257:262] == b"ustar" and b"\0" in head:
        tar = tarfile.TarFile(fileobj=file)
        sizes = {member.name: member.size for member in tar if member.isfile()}
        return cast(BinaryIO, tar.extractfile(_largest(sizes, reading)))
    if head.startswith(b"PK\x03\x04"):
        return _zipped_file(file, reading)
    return None


def _zipped_file(file: BinaryIO, reading: Reading) -> BinaryIO | None:
    archive = zipfile.ZipFile(file)
    if _DOCUMENT_PARTS.intersection(archive.namelist()):
        file.seek(0)
        return None
    sizes = {one.filename: one.file_size for one in archive.infolist() if not one.is_dir()}
    try:
        return cast(BinaryIO, archive.open(_largest(sizes, reading)))
    except RuntimeError:  # of which NotImplementedError is one
        raise InputError(
            "the zip needs a password, or uses a rare compression. Unpack it first."
        ) from None


def _largest(sizes: dict[str, int], reading: Reading) -> str:
    names = [name for name in sizes if not Path(name).name.startswith("._")]  # macOS adds these
    return reading.choose(sorted(names, key=lambda name: -sizes[name]), "file")
