"""Reading and committing versions. docs/store-format.md explains why the steps are safe."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar
from uuid import uuid4

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from spark_reservoir.spark.paths import escaped
from spark_reservoir.spark.session import delete_path
from spark_reservoir.store.listing import Attempt, Listing, version_folder
from spark_reservoir.store.manifest import Manifest, damaged

T = TypeVar("T")

# A session may be set to skip bad files, which would quietly shorten the sample.
_STRICT = {"ignoreCorruptFiles": "false", "ignoreMissingFiles": "false"}
_READ_TRIES, _TIE_WAITS = 5, 10


class WriteConflict(RuntimeError):
    """Another writer changed the store during an update."""


@dataclass(frozen=True)
class Version:
    attempt: Attempt
    manifest: Manifest


@dataclass(frozen=True)
class Folder:
    spark: SparkSession
    path: str

    def read(self, use: Callable[[Version | None], T]) -> T:
        """Call `use` on the newest version, and again if a writer clears that one meanwhile."""
        for _ in range(_READ_TRIES):
            listing = self._list()
            try:
                return use(self._newest(listing))
            except Exception:
                if self._list().committed == listing.committed:
                    raise
        raise WriteConflict(f"the store at {self.path} keeps changing as it is read; try again")

    def rows(self, version: Version) -> DataFrame | None:
        """The stored rows with their keys, or None before the first batch."""
        if version.manifest.schema is None:
            return None
        schema = StructType.fromJson(version.manifest.schema)
        return self._read_rows(version.attempt, version.manifest.files, schema)

    def commit(self, manifest: Manifest, rows: DataFrame | None = None) -> None:
        """Make `manifest` and `rows` the newest version, or raise and leave the store as it was."""
        attempt = Attempt(manifest.version, uuid4().hex)
        try:
            if rows is not None:
                self._write_rows(attempt, rows)
            listing = self._check_alone(attempt)
            if rows is not None:
                files = next((found.rows for found in listing.attempts if found == attempt), [])
                held = self._read_rows(attempt, files, rows.schema).count()
                manifest = replace(manifest, rows=held, files=files, schema=rows.schema.jsonValue())
            self._write_manifest(attempt, manifest)
            listing = self._check_alone(attempt, manifest)
        except Exception as error:
            self._withdraw(attempt)
            if not isinstance(error, WriteConflict):
                self._check_alone(attempt)  # a rival may have cleared what this one was using
            raise
        # The commit stands whatever happens here, and the next one clears what this one leaves.
        with suppress(Exception):
            self._clear(listing, keep=attempt)

    def _list(self) -> Listing:
        for _ in range(_READ_TRIES - 1):
            with suppress(Exception):  # listing fails if a writer deletes a folder under it
                return Listing.of(self.spark, self.path)
        return Listing.of(self.spark, self.path)

    def _newest(self, listing: Listing) -> Version | None:
        if not listing.committed:
            if listing.foreign:
                raise ValueError(
                    f"{self.path} holds other data, such as {listing.foreign[0]}; "
                    "give the store a new or empty folder"
                )
            if listing.attempts:
                raise damaged(self.path, "it has rows but no manifest")
            return None
        newest = listing.committed[-1].version
        # Of two tries at one version, the winner has deleted the loser's rows.
        for attempt in (found for found in listing.committed if found.version == newest):
            manifest = self._read_manifest(attempt)
            if not (missing := set(manifest.files) - set(attempt.rows)):
                return Version(attempt, manifest)
        raise damaged(self.path, f"its rows are missing ({attempt.folder}/rows/{min(missing)})")

    def _read_manifest(self, attempt: Attempt) -> Manifest:
        file = f"{self.path}/{attempt.folder}/manifest/{attempt.manifest[0]}"
        try:
            lines = self.spark.read.options(**_STRICT).text(escaped(file)).collect()
        except Exception as error:
            raise damaged(self.path, f"its manifest cannot be read ({file})") from error
        return Manifest.from_json("\n".join(line for (line,) in lines), self.path)

    def _read_rows(self, attempt: Attempt, files: list[str], schema: StructType) -> DataFrame:
        paths = (escaped(f"{self.path}/{attempt.folder}/rows/{name}") for name in files)
        return self.spark.read.options(**_STRICT).schema(schema).parquet(*paths)

    def _write_rows(self, attempt: Attempt, rows: DataFrame) -> None:
        try:
            rows.write.parquet(f"{self.path}/{attempt.folder}/rows")
        except Exception as error:
            if "WRITE_ANCIENT_DATETIME" not in str(error):
                raise
            raise ValueError(
                "the batch has a date before 1582 or a time before 1900, which this Spark refuses "
                "to write; set spark.sql.parquet.datetimeRebaseModeInWrite and "
                "spark.sql.parquet.int96RebaseModeInWrite to CORRECTED"
            ) from None

    def _write_manifest(self, attempt: Attempt, manifest: Manifest) -> None:
        line = self.spark.range(0, 1, 1, 1).select(F.lit(manifest.to_json()))
        line.write.text(f"{self.path}/{attempt.folder}/manifest")

    def _check_alone(self, attempt: Attempt, written: Manifest | None = None) -> Listing:
        for _ in range(_TIE_WAITS):
            listing = self._list()
            rivals = [found for found in listing.committed if found.version >= attempt.version]
            if len(rivals) < 2 or rivals[0] != attempt or rivals[-1].version > attempt.version:
                break
            # In a tie the first name waits for the others to withdraw, or none would ever win.
            time.sleep(0.2)
        alone = rivals == ([] if written is None else [attempt])
        if not alone or (written is not None and rivals[0].rows != written.files):
            raise WriteConflict(
                f"another writer changed the store at {self.path}; run one writer at a time, and "
                "offer this batch again, which is safe"
            )
        return listing

    def _withdraw(self, attempt: Attempt) -> None:
        # The manifest goes first, so that none is ever left without its rows.
        self._delete(f"{attempt.folder}/manifest")
        self._delete(attempt.folder)

    def _clear(self, listing: Listing, keep: Attempt) -> None:
        for attempt in listing.attempts:
            if attempt == keep or attempt.version > keep.version:
                continue
            # An old version goes as a whole, with whatever a killed writer left hidden in it.
            old = attempt.version < keep.version
            folder = version_folder(attempt.version) if old else attempt.folder
            if not listing.has_foreign_files(folder):
                self._delete(folder)
                continue
            for kind, names in (("manifest", attempt.manifest), ("rows", attempt.rows)):
                for name in names:
                    self._delete(f"{attempt.folder}/{kind}/{name}")

    def _delete(self, relative: str) -> None:
        delete_path(self.spark, f"{self.path}/{relative}")
