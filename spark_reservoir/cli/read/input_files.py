"""The files that the inputs name, and the way to have Spark read each of them exactly once."""

import os
import warnings
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from spark_reservoir.cli.formats import format_of
from spark_reservoir.cli.options import Reading
from spark_reservoir.cli.process.runtime import Runtime
from spark_reservoir.files.links import link_files
from spark_reservoir.files.listing import (
    DataFile,
    Listing,
    escaped,
    is_hidden,
    list_local,
    matches,
    outermost,
)
from spark_reservoir.parquet.table_formats import check_plain_local_parquet, check_plain_parquet

# With any of these options, the user has told Spark how to list the folders.
_LISTING_OPTIONS = {"basepath", "recursivefilelookup", "pathglobfilter"}


class InputFiles:
    def __init__(self, runtime: Runtime, reading: Reading) -> None:
        self._runtime, self._reading = runtime, reading
        places = {path: runtime.local_path(path) for path in reading.inputs}
        self._local_paths = {path: place for path, place in places.items() if place}
        self._remote_paths = [path for path, place in places.items() if not place]
        # Whether Python and Spark's executors both see all the files on this machine.
        self.are_here = runtime.shares_our_disk and not self._remote_paths

    @cached_property
    def all(self) -> list[DataFile]:
        return self._local.files + self._remote.files

    def check_no_table_format(self) -> None:
        check_plain_local_parquet(self._local.roots, self._local.hidden)
        if self._remote_paths:
            check_plain_parquet(self._runtime.spark, self._remote_paths)

    def warn_of_hidden_data(self, kind: str) -> None:
        def holds_data(path: str) -> bool:
            inside = (name for _, _, names in os.walk(path) for name in names)
            return format_of(path) == kind or any(format_of(name) == kind for name in inside)

        # macOS keeps a file's attributes beside it, under its name with ._ in front.
        hidden = (p for p in self._local.hidden + self._remote.hidden if "/._" not in p)
        if skipped := list(filter(holds_data, hidden)):
            more = f" and {len(skipped) - 3} more" * (len(skipped) > 3)
            warnings.warn(
                f"skipped {', '.join(skipped[:3])}{more}, as Spark does with names that start "
                "with _ or a dot; give one as an INPUT to read it",
                stacklevel=1,
            )

    def as_given(self) -> list[str]:
        """The inputs of a source that lists its own files, or has none."""
        found = {path: matches(place) for path, place in self._local_paths.items()}
        roots = outermost(str(root.resolve()) for roots in found.values() for root in roots)
        others = [path for path in dict.fromkeys(self._reading.inputs) if not found.get(path)]
        return [escaped(f"file:{root}") for root in roots] + others

    def for_spark(self, kind: str) -> tuple[list[str], dict[str, str]]:
        """The paths and options with which Spark reads each file once, with its folders' values."""
        for file in self.all:
            if file.path.lower().endswith((".zip", ".xz")):
                raise ValueError(
                    f"{file.path} needs a local Spark and no --option; unpack it first"
                )
        self_listed = _LISTING_OPTIONS & set(map(str.lower, self._reading.option))
        obstacle = self._name_obstacle() or (None if self_listed else self._layout_obstacle())
        # Spark makes no column of a key=value folder that a wildcard matched.
        loses_keys = not self_listed and any(
            _keys(file.folders) != _keys(file.inner_folders) for file in self.all
        )
        if self.are_here and (obstacle or loses_keys):
            import pyarrow.parquet as pq

            own = pq.read_schema(self.all[0].path).names if kind == "parquet" and loses_keys else []
            return [escaped(f"file:{link_files(self.all, self._runtime.scratch, own)}")], {}
        if obstacle:
            raise ValueError(obstacle)
        paths = [*(f"file:{_resolved(root)}" for root in self._local.roots), *self._remote.roots]
        # Unless it is told otherwise, Spark skips any subfolder that is not named key=value.
        steps = [step for file in self.all for step in file.inner_folders]
        nested = steps and not _keys(tuple(steps))
        return list(map(escaped, paths)), {"recursiveFileLookup": "true"} if nested else {}

    def _name_obstacle(self) -> str | None:
        for path in self._local.repeats:
            return f"{path} leads to data that the input already covers; leave it out"
        for root in map(_resolved, self._local.roots):
            if is_hidden(os.path.basename(root)) and os.path.isfile(root):
                return f"Spark skips {root}, as its name starts with _ or a dot; rename it"
            if ":" in root and (self.are_here or escaped(root) != root):
                return f"Spark cannot open {root}, as its path holds a colon; rename it"
        for file in self._local.files:
            if ":" in os.path.basename(file.path):
                return f"Spark cannot open {file.path}, as its name holds a colon; rename it"
        return None

    def _layout_obstacle(self) -> str | None:
        """Spark needs one root, and the same run of key=value folders on the way to every file."""
        model = max(self.all, key=lambda file: len(_keys(file.inner_folders)))
        keys = _keys(model.inner_folders)
        start = next((i for i, step in enumerate(model.inner_folders) if "=" in step), 0)
        for file in self.all if keys else []:
            above, below = file.inner_folders[:start], file.inner_folders[start:]
            if above != model.inner_folders[:start] or not (
                keys == _keys(below) == _keys(below[: len(keys)])
            ):
                layout = "/".join([*model.inner_folders[:start], *(f"{key}=..." for key in keys)])
                return f"{file.path} is not under {layout} as other files are; move it there"
        if keys and len(self._local.roots + self._remote.roots) > 1:
            return "several inputs hold key=value folders; name their top in --option basePath=PATH"
        return None

    @cached_property
    def _local(self) -> Listing:
        listing = list_local(self._local_paths.values())
        for path, place in self._local_paths.items():
            alone = listing if len(self._local_paths) == 1 else list_local([place])
            if not alone.files:
                raise _nothing_at(path, exists=bool(alone.roots or alone.hidden))
        return listing

    @cached_property
    def _remote(self) -> Listing:
        if not self._remote_paths:
            return Listing()
        from spark_reservoir.spark.paths import list_files

        spark: Any = self._runtime.spark
        uris: dict[str, None] = {}
        matched = []
        for path in self._remote_paths:
            if not (found := list_files(spark, path)):
                raise _nothing_at(path, exists=found is not None)
            uris |= dict.fromkeys(found)
            pattern = spark._jvm.org.apache.hadoop.fs.Path(path)
            statuses = pattern.getFileSystem(spark._jsc.hadoopConfiguration()).globStatus(pattern)
            matched += [status.getPath().toUri().toString() for status in statuses]
        # The two listings differ in the slashes after the scheme, so their parts are compared.
        roots = {_steps(root): unquote(root) for root in outermost(matched)}
        listing, used = Listing(), set()
        for uri in uris:
            steps = _steps(uri)
            depth = next(i for i in range(len(steps), 0, -1) if steps[:i] in roots)
            if not is_hidden(steps[-1]):
                listing.files.append(DataFile(unquote(uri), steps[depth:-1], steps[depth:-1]))
                used.add(steps[:depth])
        listing.roots = [root for steps, root in roots.items() if steps in used]
        listing.hidden = [r for s, r in roots.items() if s not in used and is_hidden(s[-1])]
        return listing


def _steps(uri: str) -> tuple[str, ...]:
    parts = urlsplit(uri)
    return (parts.scheme + parts.netloc, *filter(None, unquote(parts.path).split("/")))


def _keys(folders: tuple[str, ...]) -> list[str]:
    return [folder.partition("=")[0] for folder in folders if "=" in folder]


def _resolved(root: str) -> str:
    """A link is followed, unless that loses the ending by which Spark knows its compression."""
    real = Path(root).resolve()
    return str(real) if real.suffix == Path(root).suffix else root


def _nothing_at(path: str, exists: bool) -> ValueError:
    if not exists:
        return ValueError(f"{path} does not exist")
    return ValueError(f"{path} holds no data files; names that start with _ or a dot do not count")
