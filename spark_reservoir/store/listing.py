"""The files under a store's path, sorted into attempts that a store wrote and everything else."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from urllib.parse import unquote

from pyspark.sql import SparkSession

from spark_reservoir.spark.paths import escaped, list_files

_VERSION = r"(?P<root>.*)/v(?P<version>\d{10})/"
_OURS = re.compile(
    _VERSION + r"(?P<name>[0-9a-f]{32})/(?P<kind>rows|manifest)/"
    r"(?P<file>part-\d+-[0-9a-f-]{36}[-.]c\d+[.\w]*)"
)


@dataclass(frozen=True, order=True)
class Attempt:
    """One writer's try at one version. It counts once it has a manifest."""

    version: int
    name: str
    manifest: list[str] = field(default_factory=list, compare=False)
    rows: list[str] = field(default_factory=list, compare=False)

    @property
    def folder(self) -> str:
        return f"{version_folder(self.version)}/{self.name}"


@dataclass(frozen=True)
class Listing:
    attempts: list[Attempt]
    foreign: list[str]

    @classmethod
    def of(cls, spark: SparkSession, path: str) -> "Listing":
        matches = {uri: _OURS.fullmatch(uri) for uri in list_files(spark, escaped(path)) or []}
        # A store in a folder below this one is someone else's data.
        name = PurePosixPath(path).name.replace("..", "")
        roots = (match["root"] for match in matches.values() if match)
        root = min((r for r in roots if unquote(r).endswith(name)), key=len, default="")
        attempts: dict[Attempt, Attempt] = {}
        foreign = []
        for uri, match in sorted(matches.items()):
            if match and match["root"] == root:
                attempt = Attempt(int(match["version"]), match["name"])
                getattr(attempts.setdefault(attempt, attempt), match["kind"]).append(match["file"])
            else:
                foreign.append(uri)
        return cls(sorted(attempts), foreign)

    @property
    def committed(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.manifest]

    def has_foreign_files(self, folder: str) -> bool:
        return any(f"/{folder}/" in uri for uri in self.foreign)


def version_folder(version: int) -> str:
    return f"v{version:010}"
