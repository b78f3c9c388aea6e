"""The few things that an output needs of a file system: this machine's, or one of Hadoop's."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any


class LocalPlaces:
    def exists(self, path: str) -> bool:
        return os.path.exists(path)

    def sizes(self, path: str) -> dict[str, int] | None:
        """The entries of a folder, or None for a file."""
        if not os.path.isdir(path):
            return None
        return {entry.name: entry.stat(follow_symlinks=False).st_size for entry in os.scandir(path)}

    def write(self, path: str, start: bytes, parts: Iterable[str] = ()) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with open(path, "wb") as joined:
            joined.write(start)
            for name in parts:
                with open(name, "rb") as part:
                    shutil.copyfileobj(part, joined)

    def rename(self, source: str, target: str) -> None:
        os.rename(source, target)

    def delete(self, path: str) -> None:
        if os.path.isdir(path):
            shutil.rmtree(path, ignore_errors=True)
        else:
            Path(path).unlink(missing_ok=True)


class HadoopPlaces:
    def __init__(self, spark: Any, name: str) -> None:
        self._hadoop = spark._jvm.org.apache.hadoop
        self._path = self._hadoop.fs.Path
        self._files = self._path(name).getFileSystem(spark._jsc.hadoopConfiguration())

    def qualified(self, path: str) -> str:
        return str(self._files.makeQualified(self._path(path)).toString())

    def matches(self, pattern: str) -> list[str]:
        return [s.getPath().toString() for s in self._files.globStatus(self._path(pattern)) or []]

    def exists(self, path: str) -> bool:
        return bool(self._files.exists(self._path(path)))

    def sizes(self, path: str) -> dict[str, int] | None:
        if not self._files.getFileStatus(self._path(path)).isDirectory():
            return None
        return {s.getPath().getName(): s.getLen() for s in self._files.listStatus(self._path(path))}

    def write(self, path: str, start: bytes, parts: Iterable[str] = ()) -> None:
        joined = self._files.create(self._path(path))
        try:
            joined.write(bytearray(start))
            for name in parts:
                part = self._files.open(self._path(name))
                try:
                    self._hadoop.io.IOUtils.copyBytes(part, joined, 2**20)
                finally:
                    part.close()
        finally:
            joined.close()

    def rename(self, source: str, target: str) -> None:
        if not self._files.rename(self._path(source), self._path(target)):
            raise OSError(f"{source} could not be moved to {target}")

    def delete(self, path: str) -> None:
        self._files.delete(self._path(path), True)
