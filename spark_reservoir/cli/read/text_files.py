"""Opens local text files, compressed or not."""

import bz2
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any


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
                opener: Any = {".gz": gzip.open, ".bz2": bz2.open}.get(suffix, open)
                yield stack.enter_context(opener(path, "rb"))
        except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
            raise ValueError(f"{path} is not a whole {suffix} file ({error})") from None


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    """Open for reading with line ends as they are, and without any byte order mark."""
    with open_bytes(path) as data:
        try:
            yield io.TextIOWrapper(data, "utf-8-sig" if is_utf8(encoding) else encoding, newline="")
        except UnicodeError:
            raise ValueError(wrong_encoding(str(path), encoding)) from None


def is_utf8(encoding: str | None) -> bool:
    return encoding in (None, "utf-8", "utf-8-sig")


def wrong_encoding(name: str, encoding: str | None) -> str:
    return (
        f"{name} is not {encoding or 'UTF-8'} text; "
        "name its encoding, such as --encoding cp1252, latin-1 or utf-16"
    )
