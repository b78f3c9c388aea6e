"""Deleting attempts that are no longer needed, and sparing any file that someone else put there."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import groupby

from spark_reservoir.store.files import Files
from spark_reservoir.store.listing import Attempt, Listing, has_task_number, version_folder
from spark_reservoir.store.manifest import Manifest


def clear_versions(
    files: Files, listing: Listing, below: int, known: Mapping[Attempt, Manifest]
) -> None:
    """Delete older versions. `known` holds manifests that need not be read again.

    The oldest goes first, and a failure stops the rest. A commit relies on that order: if its
    parent is still there, nothing newer has been cleared.
    """
    old = (attempt for attempt in listing.attempts if attempt.version < below)
    for version, attempts in groupby(old, key=lambda attempt: attempt.version):
        written = {attempt: _written(files, attempt, known.get(attempt)) for attempt in attempts}
        _delete(files, listing, version_folder(version), written)


def clear_attempt(files: Files, listing: Listing, attempt: Attempt) -> None:
    _delete(files, listing, attempt.folder, {attempt: _written(files, attempt, None)})


def _written(files: Files, attempt: Attempt, manifest: Manifest | None) -> list[str]:
    """The files that an attempt's writer wrote. Names decide only where no manifest says."""
    if manifest is None and attempt.manifest:
        with suppress(ValueError):
            manifest = files.read_manifest(attempt)
    if manifest is None:
        return [file for file in attempt.files if has_task_number(file)]
    rows = [f"{attempt.folder}/rows/{name}" for name in attempt.rows if name in manifest.files]
    return [attempt.manifest_file, *rows]


def _delete(files: Files, listing: Listing, folder: str, written: dict[Attempt, list[str]]) -> None:
    strangers = {attempt: set(attempt.files) - set(ours) for attempt, ours in written.items()}
    if not listing.has_foreign_files(folder) and not any(strangers.values()):
        # The folder goes as a whole, with the markers and half-written files that Spark hides.
        files.delete(folder)
        return
    for attempt, ours in written.items():
        # Without the manifest, the next commit would take such a stranger for a writer's file.
        keep_manifest = any(map(has_task_number, strangers[attempt]))
        for file in ours:
            if not (keep_manifest and file == attempt.manifest_file):
                files.delete(file)
