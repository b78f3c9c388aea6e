"""Output paths on any Hadoop file system: checked first, and replaced only when all is written."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import PurePosixPath
from threading import Event
from typing import Any
from uuid import uuid4

from spark_reservoir.files.listing import list_local, local_path

_SPARK_FILE = re.compile(
    r"\.?(part-\d{5,}-[0-9a-f-]{36}.*|_SUCCESS|_(started|committed)_\d+)(\.crc)?"
)


class Destination:
    def __init__(self, spark: Any, name: str) -> None:
        self.name = name
        self.is_folder = name.endswith("/")
        self._spark, self._hadoop = spark, spark._jvm.org.apache.hadoop
        self._local = local_path(spark, name)
        if self._local is not None:
            self._local = self._local.resolve()  # a link is written through, not replaced
        path = self._hadoop.fs.Path(name if self._local is None else f"file:{self._local}")
        self._files = path.getFileSystem(spark._jsc.hadoopConfiguration())
        if self._local is not None:
            self._files = self._files.getRawFileSystem()  # which leaves no .crc files
        self._path = self._files.makeQualified(path)
        # Beside the output, so that moving it into place is a rename.
        self._work_name = f".{uuid4().hex}.tmp"
        self._work = self._hadoop.fs.Path(self._path.getParent() or self._path, self._work_name)
        self._result, self._old = self._in_work("parts"), self._in_work("old")

    @property
    def parts_folder(self) -> str:
        """Where Spark is to write its part files."""
        return str(self._in_work("parts").toString())

    def check(
        self, inputs: Sequence[str], others: Sequence["Destination"], overwrite: bool
    ) -> None:
        ours = PurePosixPath(self._path.toString())
        places = [(f"the input {name}", place) for name in inputs for place in self._places(name)]
        places += [(f"the output {other.name}", other._path.toString()) for other in others]
        for what, place in places:
            if ours.is_relative_to(place) or PurePosixPath(place).is_relative_to(ours):
                raise ValueError(f"the output {self.name} overlaps {what}; choose another path")
        if (
            self._local
            and self._local.exists()
            and not (self._local.is_file() or self._local.is_dir())
        ):
            raise ValueError(f"{self.name} is not a regular file; leave out -o, and redirect")
        if not self._files.exists(self._path):
            return
        if self._files.getFileStatus(self._path).isDirectory():
            names = [status.getPath().getName() for status in self._files.listStatus(self._path)]
            for name in (name for name in names if not _SPARK_FILE.fullmatch(name)):
                raise ValueError(
                    f"{self.name} is a folder that holds {name}, which Spark did not write; "
                    "choose a new file or folder"
                )
            if not names and self.is_folder:
                return
        if not overwrite:
            raise ValueError(f"{self.name} exists; use --overwrite to replace it")

    def join_parts(self, header: bytes) -> None:
        """Make one file of the header and the part files."""
        parts = self._parts()
        self._result = self._in_work("joined")
        joined = self._files.create(self._result)
        try:
            joined.write(bytearray(header))
            for name in sorted(name for name in parts if name.startswith("part-")):
                part = self._files.open(parts[name])
                try:
                    self._hadoop.io.IOUtils.copyBytes(part, joined, 2**20)
                finally:
                    part.close()
        finally:
            joined.close()

    def fill_empty_parts(self, header: bytes) -> None:
        for name, path in self._parts().items():
            if name.startswith("part-") and not self._files.getFileStatus(path).getLen():
                part = self._files.create(path)
                try:
                    part.write(bytearray(header))
                finally:
                    part.close()
                # Spark left a checksum of the empty file, which the raw file system ignores.
                self._files.delete(self._hadoop.fs.Path(path.getParent(), f".{name}.crc"), False)

    def rename_parts(self, old_extension: str, new_extension: str) -> None:
        for name, path in self._parts().items():
            renamed = self._hadoop.fs.Path(
                path.getParent(), name.replace(old_extension, new_extension)
            )
            self._files.rename(path, renamed)

    @contextmanager
    def workspace(self, published: Event) -> Iterator[None]:
        """`published` is set once every output is in place."""
        try:
            yield
        except BaseException:
            self._spark.sparkContext.cancelAllJobs()
            raise
        finally:
            # If the old output could not be put back, this is the only copy of it.
            if published.is_set() or not self._files.exists(self._old):
                self._files.delete(self._work, True)

    def sweep(self, published: Event) -> None:
        """Undo what a cancelled job went on to write, or what a dead JVM left half done."""
        if self._local is not None:
            work = self._local.parent / self._work_name
            if (work / "old").exists() and not published.is_set():
                if self._local.exists():
                    self._local.rename(work / "new")
                (work / "old").rename(self._local)
            shutil.rmtree(work, ignore_errors=True)

    def publish(self, undo: ExitStack) -> None:
        if self._files.exists(self._path):
            if self._local is not None and self._local.is_dir() == self.is_folder:
                self._files.setPermission(
                    self._result, self._files.getFileStatus(self._path).getPermission()
                )
            self._move(self._path, self._old, undo)
        self._move(self._result, self._path, undo)
        if self._local is not None:
            # Hadoop would hold the new file to the old one's checksum.
            self._local.with_name(f".{self._local.name}.crc").unlink(missing_ok=True)

    def _move(self, source: Any, target: Any, undo: ExitStack) -> None:
        def move_back() -> None:
            if self._files.exists(target) and not self._files.exists(source):
                self._files.rename(target, source)

        undo.callback(move_back)
        if not self._files.rename(source, target):
            raise OSError(f"{self.name} could not be moved into place")

    def _parts(self) -> dict[str, Any]:
        statuses = self._files.listStatus(self._in_work("parts"))
        return {status.getPath().getName(): status.getPath() for status in statuses}

    def _in_work(self, name: str) -> Any:
        return self._hadoop.fs.Path(self._work, name)

    def _places(self, pattern: str) -> list[str]:
        local = local_path(self._spark, pattern)
        if local is not None:
            listing = list_local([local])
            links = [file.path for file in listing.files if os.path.islink(file.path)]
            return [f"file:{os.path.realpath(path)}" for path in [*listing.roots, *links]]
        path = self._hadoop.fs.Path(pattern)
        matches = path.getFileSystem(self._spark._jsc.hadoopConfiguration()).globStatus(path)
        return [status.getPath().toString() for status in matches or []]
