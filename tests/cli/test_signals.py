"""However and whenever the command is stopped, it leaves no process and no file."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from itertools import count
from uuid import uuid4

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from spark_reservoir.cli.commands import command
from spark_reservoir.cli.process.processes import killing_new_children
from spark_reservoir.cli.write.destinations import Destination

pytestmark = [pytest.mark.classic, pytest.mark.once]

LAUNCHER = "org.apache.spark.launcher.Main"


def running(mark):
    """The processes that inherited the mark. A dead one that init has yet to reap has none."""
    found = psutil.process_iter(["environ", "cmdline"])
    return [p.info["cmdline"] for p in found if (p.info["environ"] or {}).get("MARK") == mark]


def wait_until(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def default_signals():
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@pytest.mark.parametrize(
    ("moment", "send", "number"),
    [
        ("launching", os.kill, signal.SIGTERM),
        ("starting", os.killpg, signal.SIGINT),
        pytest.param("writing", os.killpg, signal.SIGINT, marks=pytest.mark.slow),
        ("writing", os.killpg, signal.SIGHUP),  # which ends the JVM as well
    ],
)
def test_a_signal_leaves_nothing_behind(tmp_path, moment, send, number):
    output, scratch, mark = tmp_path / "output", tmp_path / "scratch", uuid4().hex
    output.mkdir()
    scratch.mkdir()
    pq.write_table(pa.table({"id": range(100_000)}), tmp_path / "in.parquet")
    arguments = ["sample", tmp_path / "in.parquet", "-n", "100000", "-o", output / "out.parquet"]
    arguments += ["--engine", "spark"]

    def reached():
        assert process.poll() is None
        if moment == "writing":
            return any(output.iterdir())
        # Spark's script runs a launcher in one small JVM, and then becomes the driver's JVM.
        jvms = [words for words in running(mark) if words and words[0].endswith("java")]
        return any(moment == "launching" or LAUNCHER not in words for words in jvms)

    process = subprocess.Popen(
        [sys.executable, "-m", "spark_reservoir", *arguments],
        stderr=subprocess.PIPE,
        env={**os.environ, "TMPDIR": str(scratch), "MARK": mark},
        start_new_session=True,
        preexec_fn=default_signals,
    )
    try:
        wait_until(reached, 300)
        assert running(mark)
        send(process.pid, number)
        assert (process.communicate(timeout=120)[1], process.returncode) == (b"", 128 + number)
        wait_until(lambda: not running(mark), 5)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert [*output.iterdir(), *scratch.iterdir()] == []


def test_new_children_and_theirs_are_killed_and_earlier_ones_spared():
    mark = uuid4().hex
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as earlier:
        with killing_new_children():
            new = subprocess.Popen(
                ["sh", "-c", "sleep 60 & wait"], env={**os.environ, "MARK": mark}
            )
            wait_until(lambda: len(running(mark)) == 2, 30)
        wait_until(lambda: not running(mark), 5)
        assert (new.poll() is None, earlier.poll() is None) == (False, True)


def test_a_signal_cannot_cut_the_clean_up_short(run, tmp_path, monkeypatch):
    (tmp_path / "in.csv").write_text("a\n1\n")
    sweep, handler = Destination.sweep, signal.getsignal(signal.SIGTERM)

    def signalled(*arguments):
        signal.raise_signal(signal.SIGTERM)
        sweep(*arguments)

    monkeypatch.setattr(Destination, "sweep", signalled)
    assert run("sample", "in.csv", "-n", 1, "-o", "out.csv").exit_code == 0
    assert signal.getsignal(signal.SIGTERM) is handler


@pytest.mark.parametrize("moves", [1, 2, 3, 4])
def test_old_outputs_survive_a_roll_back_that_is_itself_cut_short(
    run, tmp_path, monkeypatch, moves
):
    before = {"in.csv": "a\n1\n2\n", "a.csv": "old a", "b.csv": "old b"}
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    move, done = Destination._move, count(1)

    def never_undone(destination, source, target, _):
        move(destination, source, target, ExitStack())
        if next(done) == moves:
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(Destination, "_move", never_undone)
    arguments = ["split", "in.csv", "--shares", "1,1", "-o", "a.csv", "-o", "b.csv", "--overwrite"]
    assert CliRunner().invoke(command, arguments).exit_code == 143
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == before
