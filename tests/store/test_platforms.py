"""Stand-ins for other platforms, and for disks and types that refuse a write."""

import errno
import re
import sys
from pathlib import Path

import pytest
from pyspark.sql import functions as F

import spark_reservoir as sr
from spark_reservoir.spark.session import SPARK_4
from spark_reservoir.store import keyed_rows, schema
from spark_reservoir.store.files import Files
from tests.dataframe.tables import ids
from tests.store.conftest import AFTER_BATCH, batch, interrupt, one_attempt_is_left, snapshot

# Each platform has a change to Spark's name for a part file, and the markers that it leaves.
PLATFORMS = {
    "Databricks": (
        (r"^(part-\d+)(.*)-c000", r"\1-tid-4320459746949313749\2-6688-1-c000"),
        ["_started_4320459746949313749", "_committed_4320459746949313749"],
    ),
    "S3A staging": ((r"-c000", "-c000-application_1700000000000_0001"), []),
    "any other": ((r"^[^.]*", "data 100%"), ["_metadata", "_common_metadata"]),
}


@pytest.mark.once
@pytest.mark.parametrize("platform", PLATFORMS)
def test_part_files_may_have_other_names(spark, path, monkeypatch, platform):
    change, markers = PLATFORMS[platform]

    def rename_after(write, kind):
        def renaming(files, attempt, content):
            write(files, attempt, content)
            folder = Path(files.path, attempt.folder, kind)
            (part,) = folder.glob("part-*")
            part.rename(folder / re.sub(*change, part.name))
            assert not part.exists()
            for marker in markers:
                (folder / marker).write_text("{}")

        return renaming

    for kind in ("rows", "manifest"):
        write = getattr(Files, f"write_{kind}")
        monkeypatch.setattr(Files, f"write_{kind}", rename_after(write, kind))
    store = sr.SampleStore(spark, path, 10, seed=1)
    for number in (0, 1):
        store.update(batch(spark, number), number)
    assert ids(store.sample()) == AFTER_BATCH[1]
    assert one_attempt_is_left(path)


@pytest.mark.classic
def test_old_versions_are_cleared_where_pyspark_ml_cannot_be_imported(
    spark, store, path, monkeypatch
):
    # Spark 3.5's pyspark.ml imports distutils, which Python 3.12 no longer has.
    for module in ("distutils", "pyspark.ml", "pyspark.ml.util"):
        monkeypatch.setitem(sys.modules, module, None)
    store.update(batch(spark, 1), 1)
    assert one_attempt_is_left(path)


def fail_in_a_task(spark, folder, message):
    spark.range(1).select(F.raise_error(message).cast("int")).write.parquet(str(folder))


@pytest.mark.parametrize(
    "step",
    [
        "write_rows",
        *(
            pytest.param(s, marks=pytest.mark.once)
            for s in ("write_manifest", "read_rows", "offered")
        ),
    ],
)
def test_a_full_disk_is_named_and_loses_nothing(spark, store, path, tmp_path, monkeypatch, step):
    def full(*_):
        fail_in_a_task(spark, tmp_path / "full", "java.io.IOException: No space left on device")

    before = snapshot(path)
    if step.startswith("write"):
        interrupt(monkeypatch, step, "after", full)
    else:
        monkeypatch.setattr(keyed_rows if step == "offered" else Files, step, full)
    with pytest.raises(OSError, match=r"a disk is full .* free some space") as caught:
        store.update(batch(spark, 1), 1)
    assert (caught.value.errno, snapshot(path)) == (errno.ENOSPC, before)
    monkeypatch.undo()
    assert store.update(batch(spark, 1), 1)


@pytest.mark.once
def test_a_folder_that_cannot_be_made_is_named(spark, store, path):
    (path / "v0000000002").touch()
    with pytest.raises(OSError, match="cannot create a folder for the store"):
        store.update(batch(spark, 1), 1)


@pytest.mark.parametrize("checked_first", [True, False])
def test_columns_that_parquet_lacks_are_named(spark, store, path, monkeypatch, checked_first):
    if not checked_first:  # A type that a later Spark adds is caught only by the write.
        monkeypatch.setattr(schema, "_check_storable", lambda *_: None)
    before = snapshot(path)
    # Spark 3.5 cannot build an empty struct in the first place.
    for value in ["make_interval(1, 2)", "array(make_interval(1))", *["struct()"] * SPARK_4]:
        with pytest.raises(ValueError, match=r"cast (it|that column) to string"):
            store.update(spark.range(1).selectExpr("id", f"{value} AS gap"), 1)
    assert snapshot(path) == before
