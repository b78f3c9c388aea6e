"""Lists the data files that local paths and patterns name, each once."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit


class DataFile(NamedTuple):
    path: str
    # The folders between the file and the path that was given, or the pattern's first wildcard.
    folders: tuple[str, ...]
    # The last of those: the folders below the root that the path or pattern matched.
    inner_folders: tuple[str, ...]

    @property
    def partition(self) -> dict[str, str]:
        """The keys and values of its key=value folders, still escaped as in their names."""
        steps = (folder.partition("=") for folder in self.folders)
        return {key: value for key, equals, value in steps if key and equals}


@dataclass
class Listing:
    # The files and folders that were matched. None lies inside another.
    roots: list[str] = field(default_factory=list)
    files: list[DataFile] = field(default_factory=list)
    # The files and folders that were passed over for their names.
    hidden: list[str] = field(default_factory=list)
    # Second ways to reach a file or folder, such as links.
    repeats: list[str] = field(default_factory=list)


def local_path(spark: Any, path: str) -> Path | None:
    """The path on this machine, or None if it is on another file system. `spark` may be None."""
    if path.startswith("file:"):
        return Path(unquote(urlsplit(path).path))
    default = spark._jsc.hadoopConfiguration().get("fs.defaultFS") if spark else "file:"
    if re.match(r"\w[\w+.-]+:/", path) or not default.startswith("file:"):
        return None
    return Path(path).expanduser()


def escaped(path: str) -> str:
    """Spark's readers take a path as a pattern, where its writers take it as it is."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)


def is_hidden(name: str) -> bool:
    """Whether Spark takes a file or folder of this name for a writer's bookkeeping."""
    return (
        name.startswith(".") or name.endswith("._COPYING_") or (name[:1] == "_" and "=" not in name)
    )


def matches(pattern: Path) -> list[Path]:
    """The files and folders that a path names. One that exists is never read as a pattern."""
    if pattern.exists():
        return [pattern]
    return sorted(map(Path, glob.glob(str(pattern), recursive=True)))


def outermost(paths: Iterable[str]) -> list[str]:
    """The paths, without those that a listing of one of the others would reach."""
    distinct = dict.fromkeys(paths)

    def is_reached(path: str) -> bool:
        parent, _, name = path.rpartition("/")
        return bool(parent) and not is_hidden(name) and (parent in distinct or is_reached(parent))

    return [path for path in distinct if not is_reached(path)]


def list_local(patterns: Iterable[Path]) -> Listing:
    listing = Listing()
    above: dict[str, tuple[str, ...]] = {}
    for pattern in patterns:
        for match, steps in _wanted_matches(pattern, listing):
            above[match] = max(above.get(match, ()), steps, key=len)
    listing.roots = outermost(above)
    chosen: dict[str, DataFile] = {}
    for root in listing.roots:
        outer = above[root] if os.path.isdir(root) else above[root][:-1]
        for path, real, inner in _walk(root, [os.path.realpath(root)], (), listing):
            file = DataFile(path, outer + inner, inner)
            if (earlier := chosen.setdefault(real, file)) is not file:
                listing.repeats.append(path)
                # Of `day=02` and a link `latest` to it, only the first gives the rows their day.
                chosen[real] = max(earlier, file, key=lambda f: (len(f.partition), f.path == real))
    listing.files = list(chosen.values())
    listing.hidden = [path for path in dict.fromkeys(listing.hidden) if path not in above]
    return listing


def _wanted_matches(pattern: Path, listing: Listing) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each match, with its steps from the first wildcard on.

    A wildcard leaves out `_temporary/` and `_SUCCESS`, but takes a file such as `_2024.csv`.
    """
    if pattern.exists():
        yield str(pattern.absolute()), ()
        return
    for match in matches(pattern):
        fixed = next((i for i, step in enumerate(pattern.parts) if glob.has_magic(step)), 0)
        steps = match.parts[fixed:]
        typed = [step for step in pattern.parts[fixed:] if is_hidden(step)]
        is_data = match.suffix not in ("", "._COPYING_") and match.is_file()
        for depth, step in enumerate(steps[:-1] if is_data else steps, fixed + 1):
            if is_hidden(step) and not any(fnmatch(step, name) for name in typed):
                listing.hidden.append(str(Path(*match.parts[:depth]).absolute()))
                break
        else:
            yield str(match.absolute()), steps


def _walk(
    path: str, trail: list[str], folders: tuple[str, ...], listing: Listing
) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """Each file's path, real path and folders. `trail` is the real paths that led to `path`."""
    if not os.path.isdir(path):
        if not os.path.isfile(path):
            raise ValueError(f"{path} is not a regular file; save the data to one first")
        yield path, trail[-1], folders[:-1]
        return
    for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
        real = os.path.realpath(entry) if entry.is_symlink() else f"{trail[-1]}/{entry.name}"
        if is_hidden(entry.name):
            listing.hidden.append(entry.path)
        elif entry.is_file():
            yield entry.path, real, folders
        elif real in trail:
            listing.repeats.append(entry.path)
        else:
            yield from _walk(entry.path, [*trail, real], (*folders, entry.name), listing)
