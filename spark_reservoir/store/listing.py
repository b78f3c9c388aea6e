"""The files under a store's path, sorted into writers' attempts and everything else."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from urllib.parse import unquote

# The store names its folders. The platform names the files in them, so any name may appear.
_IN_ATTEMPT = re.compile(
    r"(?P<root>.*)/v(?P<version>\d{10})/(?P<name>[0-9a-f]{32})/(?P<kind>rows|manifest)/"
    r"(?P<file>[^/]+)"
)


@dataclass(frozen=True, order=True)
class Attempt:
    """One writer's try at one version. It counts once it has a manifest."""

    version: int
    name: str
    # These are the names of the files in its two folders, whoever put them there.
    manifest: list[str] = field(default_factory=list, compare=False)
    rows: list[str] = field(default_factory=list, compare=False)

    @property
    def folder(self) -> str:
        return f"{version_folder(self.version)}/{self.name}"

    @property
    def files(self) -> list[str]:
        """Its files' paths within the store, with the manifest's folder first."""
        manifests = [f"{self.folder}/manifest/{name}" for name in self.manifest]
        return manifests + [f"{self.folder}/rows/{name}" for name in self.rows]

    @property
    def manifest_file(self) -> str:
        """The manifest's path within the store. A note or a renamed copy may lie beside it."""
        name = min(self.manifest, key=lambda name: (not has_task_number(name), len(name)))
        return f"{self.folder}/manifest/{name}"


@dataclass(frozen=True)
class Listing:
    attempts: list[Attempt]  # They are sorted by version, and then by name.
    foreign: list[str]

    @classmethod
    def of(cls, path: str, uris: list[str]) -> "Listing":
        matches = {uri: _IN_ATTEMPT.fullmatch(uri) for uri in uris}
        # A store in a folder below this one is someone else's data.
        name = PurePosixPath(path).name.replace("..", "")
        roots = (match["root"] for match in matches.values() if match)
        root = min((r for r in roots if unquote(r).endswith(name)), key=len, default="")
        attempts: dict[Attempt, Attempt] = {}
        foreign = []
        for uri, match in sorted(matches.items()):
            if not match or match["root"] != root:
                foreign.append(uri)
            # Spark hides the markers that writers leave, except for Parquet's summary files.
            elif not match["file"].startswith("_"):
                attempt = Attempt(int(match["version"]), match["name"])
                names = getattr(attempts.setdefault(attempt, attempt), match["kind"])
                names.append(unquote(match["file"]))
        return cls(sorted(attempts), foreign)

    @property
    def committed(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.manifest]

    def find(self, attempt: Attempt) -> Attempt:
        """The attempt with the files that it has in this listing, which may be none."""
        empty = Attempt(attempt.version, attempt.name)
        return next((found for found in self.attempts if found == attempt), empty)

    def has_foreign_files(self, folder: str) -> bool:
        return any(f"/{folder}/" in uri for uri in self.foreign)


def version_folder(version: int) -> str:
    return f"v{version:010}"


def has_task_number(file: str) -> bool:
    """Whether a name looks like Spark's. Committers add to `part-00000`, and keep the number."""
    return re.search(r"-\d{5,}\b", PurePosixPath(file).name) is not None
