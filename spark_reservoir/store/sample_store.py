"""`SampleStore`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql.streaming.readwriter import DataStreamWriter

from spark_reservoir.core.checks import describe
from spark_reservoir.core.seeds import check_seed, resolve_seed
from spark_reservoir.files.listing import escaped
from spark_reservoir.spark.frames import check_session, unwrap
from spark_reservoir.spark.paths import PathLike, check_path
from spark_reservoir.spark.pinning import NoPins, Pins
from spark_reservoir.spark.session import described
from spark_reservoir.store import erasing, keyed_rows
from spark_reservoir.store.batch_ids import BatchIds, check_batch_id
from spark_reservoir.store.failures import WriteConflict, damaged, disk_failures_named
from spark_reservoir.store.files import Files
from spark_reservoir.store.folder import Folder, Version
from spark_reservoir.store.manifest import Manifest
from spark_reservoir.store.schema import check_columns, without_keys
from spark_reservoir.store.settings import Settings


class SampleStore:
    """An exact sample of all rows ever offered, kept in a folder that Spark can write.

    >>> store = SampleStore(spark, "nightly", n=10, seed=1)
    >>> store.update(spark.range(1000), "monday"), store.update(spark.range(1000), "monday")
    (True, False)
    >>> store.count, store.sample().count()
    (1000, 10)

    This creates the store, or opens it if the settings match. Other settings, other data or a
    damaged store at the path are a ValueError, and are left as they were.

    Args:
        n: Rows to keep; with `by`, rows per group.
        by: Names of the columns whose values form groups.
        weight: Name of a column of weights, as in `sample`.
        id: Names of the columns that identify a row. A later row then replaces an earlier one.
        time_col: Name of a timestamp or date column, for `half_life`. With `id`, it also says which
            of an id's rows in one batch is the latest.
        half_life: A row's weight halves with each one that its time lies back.
        seed: Any int. None adopts the stored seed, or draws one for a new store.
    """

    def __init__(
        self,
        spark: SparkSession,
        path: PathLike,
        n: int,
        *,
        by: str | list[str] | None = None,
        weight: str | None = None,
        id: str | list[str] | None = None,
        time_col: str | None = None,
        half_life: timedelta | None = None,
        seed: int | None = None,
    ) -> None:
        settings, seed = Settings.parse(n, by, weight, time_col, half_life, id), check_seed(seed)
        self._folder = _folder(spark, path)
        with self._running("SampleStore"):
            stored = self._stored() or self._create(Manifest(settings, resolve_seed(seed)))
        differences = stored.settings.differences(settings)
        if differences or seed not in (None, stored.seed):
            raise ValueError(
                f"the store at {self.path} has {differences or f'seed={stored.seed}, not {seed}'}; "
                "use SampleStore.open to adopt its settings, or choose another path"
            )

    @classmethod
    def open(cls, spark: SparkSession, path: PathLike) -> "SampleStore":
        """Open an existing store with the settings that it was created with."""
        store = cls._unchecked(spark, path)
        with store._running("SampleStore.open"):
            store._current(NoPins())
        return store

    @property
    def path(self) -> str:
        return self._folder.files.path

    @property
    def count(self) -> int:
        """The number of rows ever offered, by any process."""
        return self._newest().manifest.count

    @property
    def settings(self) -> Settings:
        """Its `n`, `by`, `weight`, `id`, `time_col` and `half_life_seconds`."""
        return self._newest().manifest.settings

    @property
    def seed(self) -> int:
        return self._newest().manifest.seed

    def update(self, df: Any, batch_id: str | int | date) -> bool:
        """Offer new rows. Returns False, and changes nothing, if `str(batch_id)` was applied.

        An update is all or nothing, so after any failure it is safe to run it again. A batch may
        add columns, which older rows hold as null. Other schema changes are a ValueError.
        """
        rows, _ = unwrap(df)
        batch = check_batch_id(batch_id)
        with self._running("SampleStore.update"):
            parent, held = self._current(NoPins())
            manifest = parent.manifest
            if batch in manifest.batches:
                if not parent.settled:
                    # Its writer never finished, and False must promise that the batch stays.
                    self._folder.commit_again(parent)
                return False
            check_columns(held, rows, "df")
            with keyed_rows.offered(rows, held, manifest, batch) as offer:
                added = Manifest(
                    manifest.settings, 0, count=offer.count, batches=BatchIds.of(batch)
                )
                self._commit(parent, offer.held, offer.new, added)
        return True

    def delete(self, condition: Column | str) -> int:
        """Erase the held rows for which a condition is true, and return how many they were.

        When this returns, no file of the store holds them. If some file cannot be removed, it
        raises an OSError that names it. After any failure it is safe to run it again.

        What is left is a smaller fair sample. Later rows enter at the rate of the earlier ones.
        """
        erasing.check_condition(condition)
        with self._running("SampleStore.delete"), Pins() as pins:
            parent, rows = self._current(NoPins())
            manifest, removed = parent.manifest, 0
            if rows is None:
                erasing.check_parses(self._folder.files.spark, condition)
            else:
                converted = keyed_rows.in_format_2(rows, manifest, pins)
                marked, removed = erasing.marked(converted, condition, pins)
                if removed:
                    rows = marked.where(f"NOT {erasing.DOOMED}").drop(erasing.DOOMED)
            # Even with nothing removed, a killed writer's files may hold such rows.
            manifest = replace(manifest, deleted=manifest.deleted + removed)
            erasing.purge(self._folder, self._folder.commit(parent, manifest, rows))
        return removed

    def merge(self, other: "SampleStore") -> "SampleStore":
        """Fold in a store over other rows, which is left unchanged. Returns this store.

        The two need the same settings, apart from the seed, and no batch id in common. Stores with
        `id` need the same seed instead, and no groups, weights, decay or deletes. Where both hold
        an id, the other's row wins.
        """
        if not isinstance(other, SampleStore):
            raise TypeError(
                f"other must be a SampleStore, got {describe(other)}; use update for rows"
            )
        with self._running("SampleStore.merge"), Pins() as pins:
            parent, held = self._current(NoPins())
            source, new = other._current(pins)
            ours, theirs = parent.manifest, source.manifest
            ours.check_mergeable(theirs)
            if new is not None:
                if held is not None:
                    # Either store may have gained columns, so only shared ones must agree.
                    # Spark's union matches their names whatever their letter case.
                    offered = {name.lower() for name in new.columns}
                    both = without_keys(held)
                    both = both.drop(*(n for n in both.columns if n.lower() not in offered))
                    check_columns(both, without_keys(new), "other")
                if ours.has_thresholds or theirs.has_thresholds:
                    new = keyed_rows.in_format_2(new, theirs, pins)
                    held = None if held is None else keyed_rows.in_format_2(held, ours, pins)
                if ours.settings.id and held is not None:
                    held = keyed_rows.without_ids_of(held, new, ours.settings)
                self._commit(parent, held, new, theirs)
        return self

    def sample(self) -> DataFrame:
        """Return the current sample, pinned so that later updates do not disturb it.

        Its columns are nullable. Before the first batch it has no rows and no columns.
        """
        spark = self._folder.files.spark
        with self._running("SampleStore.sample"), Pins() as pins:
            _, rows = self._current(pins)
            if rows is None:
                return spark.range(0).drop("id")
            return pins.hand_over(without_keys(rows))

    def write_stream(self, streaming_df: DataFrame, checkpoint: PathLike) -> DataStreamWriter:
        """Return a writer that offers each micro-batch once. Set its trigger, then start it.

        Batches are named by the query's id too, so a query with a new checkpoint loses nothing.
        """
        if not isinstance(streaming_df, DataFrame) or not streaming_df.isStreaming:
            raise (ValueError if isinstance(streaming_df, DataFrame) else TypeError)(
                f"streaming_df must come from spark.readStream, got {describe(streaming_df)} that "
                "does not stream; use update for a batch"
            )
        location = check_path("checkpoint", checkpoint)
        check_columns(self._folder.rows(self._newest()), streaming_df, "streaming_df")
        writer = streaming_df.writeStream.option("checkpointLocation", location)
        return writer.foreachBatch(partial(_offer_micro_batch, self.path, location))

    def __repr__(self) -> str:
        try:
            manifest = self._newest().manifest
        except Exception:
            return f"SampleStore({self.path!r}, unreadable)"
        return (
            f"SampleStore({self.path!r}, {manifest.settings}, seed={manifest.seed}, "
            f"rows={manifest.rows - manifest.thresholds}, count={manifest.count})"
        )

    @classmethod
    def _unchecked(cls, spark: SparkSession, path: PathLike) -> "SampleStore":
        store = cls.__new__(cls)
        store._folder = _folder(spark, path)
        return store

    @contextmanager
    def _running(self, name: str) -> Iterator[None]:
        with described(self._folder.files.spark, name), disk_failures_named(self.path):
            yield

    def _create(self, manifest: Manifest) -> Manifest:
        """Create the store, or return what another writer has created at the same moment."""
        try:
            self._folder.commit(None, manifest, None)
        except WriteConflict:
            if (theirs := self._stored()) is None:
                raise
            return theirs
        return manifest

    def _stored(self) -> Manifest | None:
        return self._folder.read(lambda found: self._verified(found) if found else None)

    def _newest(self) -> Version:
        return self._folder.read(self._existing)

    def _existing(self, version: Version | None) -> Version:
        if version is None:
            raise ValueError(f"there is no store at {self.path}; create one with SampleStore(...)")
        return version

    def _verified(self, version: Version) -> Manifest:
        self._whole_rows(version, NoPins())
        return version.manifest

    def _current(self, pins: Pins) -> tuple[Version, DataFrame | None]:
        """The newest version and its rows, which are checked to be all there."""

        def load(found: Version | None) -> tuple[Version, DataFrame | None]:
            version = self._existing(found)
            return version, self._whole_rows(version, pins)

        return self._folder.read(load)

    def _whole_rows(self, version: Version, pins: Pins) -> DataFrame | None:
        try:
            if (rows := self._folder.rows(version)) is None:
                return None
            rows = pins.pin(rows)
            found = rows.count()
        except Exception as error:
            raise damaged(
                self.path, f"its rows cannot be read ({version.attempt.folder})"
            ) from error
        if found != version.manifest.rows:
            raise damaged(self.path, f"it holds {found} of its {version.manifest.rows} rows")
        return rows

    def _commit(
        self, parent: Version, held: DataFrame | None, new: DataFrame, added: Manifest
    ) -> None:
        old = parent.manifest
        manifest = replace(
            old,
            count=old.count + added.count,
            batches=old.batches | added.batches,
            deleted=old.deleted + added.deleted,
        )
        with Pins() as pins:
            self._folder.commit(parent, manifest, keyed_rows.combine(held, new, manifest, pins))


def _folder(spark: SparkSession, path: PathLike) -> Folder:
    check_session(spark)
    text = check_path("path", path)
    return Folder(Files(spark, text.rstrip("/") or text))


def _offer_micro_batch(path: str, checkpoint: str, batch: DataFrame, number: int) -> None:
    """Under Spark Connect this runs on the server, so it is given nothing but text."""
    spark = batch.sparkSession
    query = spark.read.schema("id string").json(escaped(f"{checkpoint}/metadata")).collect()[0]
    if not SampleStore._unchecked(spark, path).update(batch, f"stream:{query['id']}:{number}"):
        # The store has skipped a replayed batch. It must still be read, because a stateful query
        # saves its state only while its batch is being read.
        batch.write.format("noop").mode("overwrite").save()
