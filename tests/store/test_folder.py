"""Commits under faults and rivals, and folders that are not what they should be."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from uuid import UUID

import pytest

import spark_reservoir as sr
from spark_reservoir.store import folder, manifest
from spark_reservoir.store.failures import WriteConflict
from spark_reservoir.store.files import Files
from tests.dataframe.tables import ids
from tests.store.conftest import (
    AFTER_BATCH,
    Killed,
    batch,
    interrupt,
    one_attempt_is_left,
    snapshot,
)

pytestmark = pytest.mark.once


@pytest.mark.parametrize(
    ("step", "when", "fault", "applied"),
    [
        ("write_rows", "before", OSError, False),
        ("write_rows", "after", Killed, False),
        ("write_manifest", "before", OSError, False),
        ("write_manifest", "after", OSError, False),
        ("write_manifest", "after", Killed, True),
        ("delete", "before", OSError, True),
        ("delete", "after", Killed, True),
    ],
)
@pytest.mark.filterwarnings("ignore:.*old versions could not be deleted")
def test_a_fault_at_any_step_is_all_or_nothing(
    spark, store, path, monkeypatch, step, when, fault, applied
):
    def fail():
        raise fault

    interrupt(monkeypatch, step, when, fail)
    with suppress(fault):
        store.update(batch(spark, 1), 1)
    assert store.count == (200 if applied else 100)
    assert store.update(batch(spark, 1), 1) is not applied
    assert (ids(store.sample()), store.count) == (AFTER_BATCH[1], 200)
    assert one_attempt_is_left(path)


@pytest.mark.parametrize(
    ("step", "when"),
    [("write_rows", "before"), ("write_rows", "after"), ("write_manifest", "before")],
)
def test_a_rival_who_commits_first_wins(spark, store, monkeypatch, step, when):
    interrupt(monkeypatch, step, when, lambda: store.update(batch(spark, 2), 2))
    with pytest.raises(WriteConflict, match="offer this batch again"):
        store.update(batch(spark, 1), 1)
    assert store.count == 200
    assert store.update(batch(spark, 1), 1)
    assert ids(store.sample()) == AFTER_BATCH[2]


def test_a_slow_writer_who_cannot_see_its_rivals_misses_its_parent(spark, store, path, monkeypatch):
    listing = Files.listing

    def without_later_versions(files):
        # A listing that runs while the rivals commit and clear can miss every one of them.
        found = listing(files)
        return replace(found, attempts=[a for a in found.attempts if a.version <= 2])

    def two_rivals_commit_and_clear():
        for number in (2, 3):
            store.update(batch(spark, number), number)
        monkeypatch.setattr(Files, "listing", without_later_versions)

    write_rows = Files.write_rows

    def write_late(files, attempt, rows):
        monkeypatch.setattr(Files, "write_rows", write_rows)
        rows = rows.localCheckpoint()
        two_rivals_commit_and_clear()
        write_rows(files, attempt, rows)

    monkeypatch.setattr(Files, "write_rows", write_late)
    with pytest.raises(WriteConflict, match="another writer"):
        store.update(batch(spark, 1), 1)
    monkeypatch.undo()
    assert (store.count, len(list(path.glob("v*/*")))) == (300, 1)


def test_an_update_built_on_a_loser_does_not_displace_the_winner(
    spark, store, path, tmp_path, monkeypatch
):
    # The loser's attempt is in the store just while the next writer reads it and writes its rows.
    elsewhere = shutil.copytree(path, tmp_path / "elsewhere")
    sr.SampleStore.open(spark, elsewhere).update(spark.range(7), "lost")
    store.update(batch(spark, 1), 1)
    (theirs,) = elsewhere.glob("v*/*")
    loser = shutil.copytree(theirs, path / theirs.parent.name / ("0" * 32))
    interrupt(monkeypatch, "write_rows", "after", lambda: shutil.rmtree(loser))
    with pytest.raises(WriteConflict, match="another writer"):
        store.update(batch(spark, 2), 2)
    assert store.count == 200


def test_a_loser_killed_before_it_withdraws_does_not_displace_the_winner(spark, store, monkeypatch):
    def kill():
        raise Killed

    def rival_wins():
        store.update(spark.range(7), "won")
        interrupt(monkeypatch, "delete", "before", kill)

    names = iter(["0", "f"])  # The loser comes first in a listing.
    monkeypatch.setattr(folder, "uuid4", lambda: UUID(next(names) * 32))
    monkeypatch.setattr(folder, "_TIE_WAITS", 1)
    interrupt(monkeypatch, "write_manifest", "before", rival_wins)
    with pytest.raises(Killed):
        store.update(batch(spark, 1), 1)
    assert store.count == 107


def test_two_writers_at_once_lose_nothing(spark, store, path):
    def offer(number):
        for _ in range(20):
            with suppress(WriteConflict):
                return store.update(batch(spark, number), number)
        raise AssertionError("no turn in 20 tries")

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(offer, [1, 2]))
    assert (ids(store.sample()), store.count) == (AFTER_BATCH[2], 300)
    assert not (path / "v0000000001").exists()


def test_a_slow_creator_opens_the_store_that_a_rival_made(spark, path, monkeypatch):
    def rival():
        sr.SampleStore(spark, path, 10, seed=5).update(batch(spark, 0), 0)

    interrupt(monkeypatch, "write_manifest", "before", rival)
    store = sr.SampleStore(spark, path, 10)
    assert (store.seed, store.count, len(list(path.glob("v*/*")))) == (5, 100, 1)


def test_a_killed_creator_does_not_replace_the_settings(spark, path, tmp_path):
    store = sr.SampleStore(spark, path, 10)
    sr.SampleStore(spark, tmp_path / "loser", 3)
    shutil.copytree(tmp_path / "loser", path, dirs_exist_ok=True)
    with pytest.raises(WriteConflict, match="delete it, as it holds no rows yet"):
        store.update(batch(spark, 0), 0)
    shutil.rmtree(path)
    assert sr.SampleStore(spark, path, 10).settings.n == 10


def test_files_that_the_store_did_not_write_are_never_cleared(spark, store, path):
    ours = only(path, "rows")
    attempt = ours.parents[1]
    notes = [path / "notes.txt", attempt.parent / "empty", attempt / "manifest" / "a.txt"]
    notes += [
        ours.with_name("mine.parquet"),
        ours.with_name(f"part-00001-{UUID(int=1)}-c000.parquet"),
    ]
    for note in notes:
        note.touch()
    for number in (1, 2):
        store.update(batch(spark, number), number)
    assert [note.exists() for note in notes] == [True] * len(notes)
    assert not ours.exists()
    assert store.count == 300


def test_old_versions_that_cannot_be_deleted_are_reported(spark, store, monkeypatch):
    def refuse():
        raise PermissionError("no deletes here")

    interrupt(monkeypatch, "delete", "before", refuse)
    with pytest.warns(UserWarning, match="could not be deleted .no deletes here"):
        assert store.update(batch(spark, 1), 1)


def rewrite(file, data):
    file.write_bytes(data)
    file.with_name(f".{file.name}.crc").unlink()


def edit_manifest(path, checksum=False, **changes):
    (file,) = path.glob("v*/*/manifest/part-*")
    body = {**json.loads(file.read_text()), **changes}
    if checksum:
        body["checksum"] = manifest._checksum({k: v for k, v in body.items() if k != "checksum"})
    rewrite(file, json.dumps(body).encode())


def only(path, kind):
    (file,) = path.glob(f"v*/*/{kind}/part-*")
    return file


DAMAGE = {
    "in format 3, and this release reads up to 2": lambda path: edit_manifest(path, format=3),
    "checksum does not match": lambda path: edit_manifest(path, count=5),
    "manifest cannot be read .JSON": lambda path: rewrite(only(path, "manifest"), b'{"for'),
    "manifest cannot be read": lambda path: only(path, "manifest").write_bytes(b"x" * 9),
    "rows but no manifest": lambda path: only(path, "manifest").unlink(),
    "rows are missing": lambda path: only(path, "rows").unlink(),
    "rows cannot be read": lambda path: rewrite(only(path, "rows"), b"PAR1"),
    "holds 10 of its 11 rows": lambda path: edit_manifest(path, checksum=True, rows=11),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_store_is_refused_and_left_as_it_was(spark, store, path, message):
    DAMAGE[message](path)
    before = snapshot(path)
    for use in (lambda: sr.SampleStore(spark, path, 10), lambda: store.update(spark.range(1), 1)):
        with pytest.raises(ValueError, match=message):
            use()
    assert snapshot(path) == before


def test_other_data_is_refused_and_left_as_it_was(spark, store, tmp_path):
    spark.range(3).write.parquet(str(tmp_path / "table"))
    before = snapshot(tmp_path)
    for place in (tmp_path / "table", next((tmp_path / "table").glob("part-*")), tmp_path):
        with pytest.raises(ValueError, match="holds other data"):
            sr.SampleStore(spark, place, 1)
    with pytest.raises(ValueError, match="there is no store at"):
        sr.SampleStore.open(spark, tmp_path / "nothing")
    assert snapshot(tmp_path) == before
