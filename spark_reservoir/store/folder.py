"""Reading and committing versions. docs/store-format.md explains why the steps are safe."""

import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar
from uuid import uuid4

from pyspark.sql import DataFrame

from spark_reservoir.store.clearing import clear_attempt, clear_versions
from spark_reservoir.store.failures import WriteConflict, damaged
from spark_reservoir.store.files import Files
from spark_reservoir.store.listing import Attempt, Listing
from spark_reservoir.store.manifest import Manifest

T = TypeVar("T")

_READ_TRIES = 5
# In a tie, one writer waits this many times, for this many seconds each.
_TIE_WAITS, _TIE_SECONDS = 10, 0.2


@dataclass(frozen=True)
class Version:
    attempt: Attempt
    manifest: Manifest
    # A writer clears older versions last. Until they are gone, this one may yet give way.
    settled: bool = False

    def is_whole(self, listing: Listing) -> bool:
        found = listing.find(self.attempt)
        return bool(found.manifest) and set(self.manifest.files) <= set(found.rows)


@dataclass(frozen=True)
class Folder:
    files: Files

    def read(self, use: Callable[[Version | None], T]) -> T:
        """Call `use` on the newest version, and again if a writer clears that one meanwhile."""
        for _ in range(_READ_TRIES):
            listing = self.files.listing()
            try:
                return use(self._newest(listing))
            except Exception:
                if self.files.listing().committed == listing.committed:
                    raise
        raise WriteConflict(
            f"the store at {self.files.path} keeps changing as it is read; try again"
        )

    def rows(self, version: Version) -> DataFrame | None:
        return self.files.read_rows(version.attempt, version.manifest)

    def commit(self, parent: Version | None, manifest: Manifest, rows: DataFrame | None) -> Version:
        """Make `manifest` and `rows` the version after `parent`, which is None at creation.

        If this returns, every later version is built on this one. If it raises, the store is
        whole, with or without this version.
        """
        number = 0 if parent is None else parent.attempt.version + 1
        attempt = Attempt(number, uuid4().hex)
        ours, listing = self._propose(parent, attempt, replace(manifest, version=number), rows)

        # This writer has won its version. It never withdraws from here on, because it may have
        # deleted the rows of the only other candidate.
        if losers := [a for a in listing.attempts if a.version == number and a != attempt]:
            for loser in losers:
                clear_attempt(self.files, listing, loser)
            self._confirm(parent, ours)
        # A listing is no snapshot, and can miss a rival that is cleared while it runs. The parent
        # would have been cleared before that rival, so one more listing tells.
        listing = self._confirm(parent, ours)
        if rows is not None and listing.attempts[-1].version > number:
            # Those rows may be built on a loser. Winning their version too puts an end to them.
            return self.commit_again(ours)
        try:
            known = {} if parent is None else {parent.attempt: parent.manifest}
            clear_versions(self.files, listing, number, known)
        except Exception as error:
            warnings.warn(
                f"the store at {self.files.path} is up to date, but its old versions could not be "
                f"deleted ({error!s:.200}); the next update tries again",
                stacklevel=2,
            )
        return ours

    def commit_again(self, version: Version) -> Version:
        """Make sure of a version that might give way, by committing its content on top of it."""
        return self.commit(version, version.manifest, self.rows(version))

    def _newest(self, listing: Listing) -> Version | None:
        path, committed = self.files.path, listing.committed
        if not committed:
            if listing.foreign:
                raise ValueError(
                    f"{path} holds other data, such as {listing.foreign[0]}; "
                    "give the store a new or empty folder"
                )
            if listing.attempts:
                raise damaged(path, "it has rows but no manifest")
            return None
        number = committed[-1].version
        candidates = [
            Version(attempt, self.files.read_manifest(attempt), committed[0].version == number)
            for attempt in committed
            if attempt.version == number
        ]
        first = candidates[0]
        # Two tries at creation have no rows to show which of them won.
        if number == 0 and any(c.manifest.settings != first.manifest.settings for c in candidates):
            raise WriteConflict(
                f"two writers created the store at {path} at once, with different settings; if "
                "this lasts, delete it, as it holds no rows yet, and create it again"
            )
        # Of two tries at a later version, the winner has deleted the loser's rows.
        for candidate in candidates:
            if candidate.is_whole(listing):
                return candidate
        missing = min(set(first.manifest.files) - set(first.attempt.rows))
        raise damaged(path, f"its rows are missing ({first.attempt.folder}/rows/{missing})")

    def _propose(
        self, parent: Version | None, attempt: Attempt, manifest: Manifest, rows: DataFrame | None
    ) -> tuple[Version, Listing]:
        """Write the rows and the manifest, and withdraw them unless no rival has a manifest."""
        try:
            if rows is not None:
                self.files.write_rows(attempt, rows)
            listing = self._check_alone(parent, attempt)
            if rows is not None:
                manifest = self.files.describe_rows(listing.find(attempt), manifest, rows)
            self.files.write_manifest(attempt, manifest)
            ours, listing = Version(attempt, manifest), self._check_alone(parent, attempt)
            if not ours.is_whole(listing):
                raise self.conflict()
        except Exception as error:
            # If withdrawing fails too, the store is as a killed writer leaves it, which is safe.
            with suppress(Exception):
                # The manifest goes first, so that none is ever left without its rows.
                self.files.delete(f"{attempt.folder}/manifest")
                self.files.delete(attempt.folder)
            if not isinstance(error, WriteConflict):
                # The real cause may be a rival who cleared the files that this writer was using.
                self._check_alone(parent, attempt)
            raise
        return ours, listing

    def _check_alone(self, parent: Version | None, attempt: Attempt) -> Listing:
        """Check that the parent stands, and that nobody else has a manifest above it."""
        for _ in range(_TIE_WAITS):
            listing = self.files.listing()
            above = [found for found in listing.committed if found.version >= attempt.version]
            if len(above) < 2 or above[0] != attempt or above[-1].version > attempt.version:
                break
            # In a tie the first name waits for the others to withdraw, or none would ever win.
            time.sleep(_TIE_SECONDS)
        if above not in ([], [attempt]) or (parent and not parent.is_whole(listing)):
            raise self.conflict()
        return listing

    def _confirm(self, parent: Version | None, ours: Version) -> Listing:
        """Check that this version and its parent stand, and that no later one has a manifest."""
        listing = self.files.listing()
        standing = ours.is_whole(listing) and (parent is None or parent.is_whole(listing))
        if not standing or listing.committed[-1].version > ours.attempt.version:
            raise self.conflict()
        return listing

    def conflict(self) -> WriteConflict:
        return WriteConflict(
            f"another writer changed the store at {self.files.path}; run one writer at a time, "
            "and offer this batch again, or delete again, which is safe"
        )
