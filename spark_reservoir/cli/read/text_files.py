"""Opens local text files, compressed or not."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa


def _open_zstd(path: Path, _mode: str) -> Any:
    return pa.input_stream(path, compression="zstd")


_OPENERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstd,
    ".zstd": _open_zstd,
}
# Hadoop frames these in its own way, so only Spark can read them.
HADOOP_COMPRESSIONS = (".snappy", ".lz4", ".deflate")


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        suffix = path.suffix.lower()
        try:
            if suffix == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(path))
                names = [
                    n for n in archive.namelist() if not n.endswith("/") and "__MACOSX/" not in n
                ]
                if len(names) != 1:
                    raise ValueError(f"{path} holds {len(names)} files; unpack it first")
                yield stack.enter_context(archive.open(names[0]))
            else:
                yield stack.enter_context(_OPENERS.get(suffix, open)(path, "rb"))
        except (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
            if getattr(error, "errno", None):  # the system's error, and not the decompressor's
                raise
            raise ValueError(
                f"{path} is not a whole {suffix} file ({error}); fetch it again"
            ) from None


@contextmanager
def open_text(path: Path, encoding: str | None, rest: IO[bytes] | None = None) -> Iterator[IO[str]]:
    """Open for reading with line ends as they are, without any byte order mark. `rest` follows."""
    with open_bytes(path) as start:
        data = io.BufferedReader(_Joined(start, rest)) if rest else start
        try:
            yield io.TextIOWrapper(data, "utf-8-sig" if is_utf8(encoding) else encoding, newline="")
        except UnicodeError:
            raise ValueError(wrong_encoding(str(path), encoding)) from None


class _Joined(io.RawIOBase):
    def __init__(self, first: Any, second: Any) -> None:
        self._first, self._second = first, second

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return int(self._first.readinto(buffer) or self._second.readinto1(buffer))


def texts(values: list[str | None] | list[str]) -> Any:
    """An Arrow array. `pa.array` would import pandas, which takes longer than many a whole run."""
    encoded = [(value or "").encode() for value in values]
    ends = np.cumsum([0, *map(len, encoded)]).astype(np.int32)
    valid = np.packbits(np.array([value is not None for value in values], bool), bitorder="little")
    buffers = map(pa.py_buffer, (valid, ends, b"".join(encoded)))
    return pa.Array.from_buffers(pa.string(), len(values), list(buffers))


def is_utf8(encoding: str | None) -> bool:
    return encoding in (None, "utf-8", "utf-8-sig")


def wrong_encoding(name: str, encoding: str | None) -> str:
    return (
        f"{name} is not {encoding or 'UTF-8'} text; "
        "name its encoding, such as --encoding cp1252, latin-1 or utf-16"
    )
