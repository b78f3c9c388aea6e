"""The commit protocol under random schedules of writers who stall, fail and die.

The files are a dict, and a store's "rows" are the set of its batches, so a run takes milliseconds.
"""

import threading
from contextlib import suppress
from dataclasses import replace
from random import Random
from uuid import UUID

import pytest

from spark_reservoir.store import folder as folder_module
from spark_reservoir.store.batch_ids import BatchIds
from spark_reservoir.store.failures import WriteConflict, damaged
from spark_reservoir.store.folder import Folder
from spark_reservoir.store.listing import Listing
from spark_reservoir.store.manifest import Manifest
from spark_reservoir.store.settings import Settings
from tests.store.conftest import Killed

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("ignore:the store at")]


class MemoryFiles:
    """Calls `pause` between any two steps. As on a real disk, a listing takes several."""

    path = "store"

    def __init__(self, pause):
        self.pause, self.content = pause, {}

    def listing(self):
        self.pause()
        found = []
        for version in sorted({file.split("/")[0] for file in self.content}):
            found += [f"/store/{file}" for file in self.content if file.startswith(version)]
            self.pause()
        return Listing.of(self.path, found)

    def read_manifest(self, attempt):
        return self._read(attempt.manifest_file)

    def read_rows(self, attempt, manifest):
        return self._read(f"{attempt.folder}/rows/part-00000") if manifest.files else frozenset()

    def write_rows(self, attempt, rows):
        self._write(f"{attempt.folder}/rows/part-00000", rows)

    def describe_rows(self, attempt, manifest, rows):
        return replace(manifest, files=attempt.rows)

    def write_manifest(self, attempt, manifest):
        self._write(f"{attempt.folder}/manifest/part-00000", manifest)

    def delete(self, relative):
        self.pause(critical=True)
        for file in [file for file in self.content if file.startswith(relative)]:
            del self.content[file]

    def _read(self, file):
        self.pause()
        if file not in self.content:
            raise damaged(self.path, f"{file} is gone")
        return self.content[file]

    def _write(self, file, value):
        self.pause(critical="/manifest/" in file)
        self.content[file] = value
        self.pause(critical="/manifest/" in file)


class Schedule:
    """Runs one thread at a time. At each pause the turn may pass on, or the writer may fail."""

    def __init__(self, rng):
        self.rng, self.turns = rng, {}
        self.switch, self.fault = rng.choice([0.03, 0.1, 0.3]), 0

    def run(self, jobs):
        def work(job):
            self.turns[threading.current_thread()].acquire()
            try:
                job()
            finally:
                del self.turns[threading.current_thread()]
                self._pass_on()

        threads = [threading.Thread(target=work, args=[job], daemon=True) for job in jobs]
        self.turns = {thread: threading.Semaphore(0) for thread in threads}
        for thread in threads:
            thread.start()
        self._pass_on()
        for thread in threads:
            thread.join()

    def pause(self, critical=False):
        if turn := self.turns.get(threading.current_thread()):
            if self.rng.random() < (0.6 if critical else self.switch):
                self._pass_on()
                turn.acquire()
            if self.rng.random() < self.fault:
                raise self.rng.choice([Killed, OSError])

    def _pass_on(self):
        if self.turns:
            self.rng.choice(list(self.turns.values())).release()


def newest(folder):
    return folder.read(lambda version: (version, version and folder.rows(version)))


def offer(folder, batch):
    """What `SampleStore(...).update(...)` asks of its folder."""
    if newest(folder)[0] is None:
        folder.commit(None, Manifest(Settings(1, [], None, None, None), seed=0), None)
    parent, held = newest(folder)
    if parent is None:
        raise WriteConflict
    old = parent.manifest
    if batch not in old.batches:
        new = replace(old, count=old.count + 1, batches=old.batches | BatchIds.of(batch))
        folder.commit(parent, new, held | {batch})
    elif not parent.settled:
        folder.commit_again(parent)


def lost_batches(seed, monkeypatch):
    """Run four writers, and return the batches that were reported as applied and are not there."""
    rng = Random(seed)
    monkeypatch.setattr(folder_module, "uuid4", lambda: UUID(int=rng.getrandbits(128)))
    monkeypatch.setattr(folder_module, "_TIE_SECONDS", 0)
    monkeypatch.setattr(folder_module, "_TIE_WAITS", 2)
    schedule, applied = Schedule(rng), set()
    folder = Folder(MemoryFiles(schedule.pause))
    # A creation can be withdrawn, so its races have the two limits that store-format.md gives.
    racing_to_create = seed % 4 == 0
    if not racing_to_create:
        offer(folder, "first")
        applied.add("first")
        schedule.fault = rng.choice([0, 0.01, 0.03])

    def writer():
        # Writers offer each other's batches too.
        prefix = f"{rng.random()}" if racing_to_create else ""
        for batch in rng.choices([prefix + name for name in "abcdef"], k=2):
            with suppress(WriteConflict, Killed, OSError, ValueError):
                offer(folder, batch)
                applied.add(batch)

    schedule.run([writer] * 4)
    # Whatever happened, a writer on its own can go on, and it leaves one version.
    offer(folder, "last")
    version, held = newest(folder)
    assert version.manifest.count == len(held)
    assert folder.files.listing().attempts == [version.attempt]
    return applied - held


def test_no_schedule_loses_a_batch(monkeypatch):
    assert [seed for seed in range(600) if lost_batches(seed, monkeypatch)] == []


def test_the_schedules_expose_a_commit_that_ignores_its_parent(monkeypatch):
    check_alone = Folder._check_alone
    monkeypatch.setattr(Folder, "_check_alone", lambda self, _, ours: check_alone(self, None, ours))
    monkeypatch.setattr(Folder, "_confirm", lambda self, *_: self.files.listing())
    monkeypatch.setattr(Folder, "commit_again", lambda *_: None)
    assert any(lost_batches(seed, monkeypatch) for seed in range(600))
