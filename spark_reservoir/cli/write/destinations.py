"""Output paths on any file system: checked first, and replaced only when all is written."""

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from threading import Event
from uuid import uuid4

from spark_reservoir.cli.process.runtime import Runtime
from spark_reservoir.cli.write.places import HadoopPlaces, LocalPlaces
from spark_reservoir.files.listing import list_local

_SPARK_FILE = re.compile(
    r"\.?(part-\d{5,}-[0-9a-f-]{36}.*|_SUCCESS|_(started|committed)_\d+)(\.crc)?"
)


class Destination:
    def __init__(self, runtime: Runtime, name: str) -> None:
        self.name, self._runtime = name, runtime
        self.is_folder = name.endswith("/")
        self._files: LocalPlaces | HadoopPlaces
        if local := runtime.local_path(name):
            self._files, self._path = LocalPlaces(), str(local.resolve())  # through any link
        else:
            self._files = HadoopPlaces(runtime.spark, name)
            self._path = self._files.qualified(name)
        self.is_local = local is not None
        # Beside the output, so that moving it into place is a rename.
        self._work = f"{self._path.rpartition('/')[0]}/.{uuid4().hex}.tmp"
        self._parts, self._old = f"{self._work}/parts", f"{self._work}/old"
        self._result = self._parts if self.is_folder else f"{self._work}/file"

    @property
    def parts_folder(self) -> str:
        """Where Spark is to write its part files."""
        return "file:" * self.is_local + self._parts

    def new_file(self, kind: str) -> Path:
        """Where Python is to write all of a local output."""
        path = f"{self._parts}/part-00000-{uuid4()}.{kind}" if self.is_folder else self._result
        self._files.write(path, b"")
        if self.is_folder:
            self._files.write(f"{self._parts}/_SUCCESS", b"")
        return Path(path)

    def check(
        self, inputs: Sequence[str], others: Sequence["Destination"], overwrite: bool
    ) -> None:
        ours = PurePosixPath(self._path)
        places = [(f"the input {name}", place) for name in inputs for place in self._places(name)]
        places += [(f"the output {other.name}", other._path) for other in others]
        for what, place in places:
            if ours.is_relative_to(place) or PurePosixPath(place).is_relative_to(ours):
                raise ValueError(f"the output {self.name} overlaps {what}; choose another path")
        if not self._files.exists(self._path):
            return
        names = self._files.sizes(self._path)
        if self.is_local and names is None and not os.path.isfile(self._path):
            raise ValueError(f"{self.name} is not a regular file; leave out -o, and redirect")
        for name in (name for name in names or () if not _SPARK_FILE.fullmatch(name)):
            raise ValueError(
                f"{self.name} is a folder that holds {name}, which Spark did not write; "
                "choose a new file or folder"
            )
        if not overwrite and not (names == {} and self.is_folder):
            raise ValueError(f"{self.name} exists; use --overwrite to replace it")

    def put(self, data: bytes) -> None:
        self._files.write(self._result, data)

    def join_parts(self, header: bytes) -> None:
        """Make one file of the header and the part files."""
        parts = (f"{self._parts}/{name}" for name in sorted(self._part_sizes()))
        self._files.write(self._result, header, parts)

    def finish_text_parts(self, header: bytes, kind: str) -> None:
        """Give them the format's extension, and an empty one the header."""
        for name, size in self._part_sizes().items():
            old, new = (f"{self._parts}/{n}" for n in (name, name.replace(".txt", f".{kind}")))
            self._files.rename(old, new)
            self._files.delete(f"{self._parts}/.{name}.crc")
            if not size:
                self._files.write(new, header)

    def clear(self, published: Event) -> None:
        """`published` is set once every output is in place."""
        # If the old output could not be put back, this is the only copy of it.
        if published.is_set() or not self._files.exists(self._old):
            self._files.delete(self._work)

    def sweep(self, published: Event) -> None:
        """Undo what a cancelled job went on to write, or what a signal left half done."""
        if self.is_local:
            if os.path.exists(self._old) and not published.is_set():
                if os.path.exists(self._path):
                    os.rename(self._path, f"{self._work}/new")
                os.rename(self._old, self._path)
            self._files.delete(self._work)

    def publish(self, undo: ExitStack) -> None:
        if self._files.exists(self._path):
            if self.is_local and os.path.isdir(self._path) == self.is_folder:
                shutil.copymode(self._path, self._result)
            self._move(self._path, self._old, undo)
        self._move(self._result, self._path, undo)
        if self.is_local:  # Hadoop would hold the new file to the old one's checksum
            folder, name = os.path.split(self._path)
            self._files.delete(f"{folder}/.{name}.crc")

    def _move(self, source: str, target: str, undo: ExitStack) -> None:
        def move_back() -> None:
            if self._files.exists(target) and not self._files.exists(source):
                self._files.rename(target, source)

        undo.callback(move_back)
        self._files.rename(source, target)

    def _part_sizes(self) -> dict[str, int]:
        sizes = self._files.sizes(self._parts) or {}
        return {name: size for name, size in sizes.items() if name.startswith("part-")}

    def _places(self, pattern: str) -> list[str]:
        if (local := self._runtime.local_path(pattern)) is None:
            return HadoopPlaces(self._runtime.spark, pattern).matches(pattern)
        listing = list_local([local])
        links = [file.path for file in listing.files if os.path.islink(file.path)]
        return [os.path.realpath(path) for path in [*listing.roots, *links]]
