"""The command as a process: its own Spark, terminals, pipes, signals and spark-submit."""

import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import spark_reservoir

pytestmark = [pytest.mark.classic, pytest.mark.once]

COMMAND = [sys.executable, "-m", "spark_reservoir"]
ROOT = Path(__file__).parents[2]


def test_help_and_version_do_not_import_pyspark():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "sample", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "--weight COL" in done.stdout
    assert "pyspark" not in done.stderr
    assert spark_reservoir.__version__ in subprocess.check_output(
        [*COMMAND, "--version"], text=True
    )


def test_a_pipe_that_closes_gets_rows_with_no_noise_and_no_litter(flights_csv, tmp_path):
    with subprocess.Popen(
        [*COMMAND, "sample", flights_csv, "-n", "5000", "--seed", "1"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path)},
    ) as process:
        lines = {process.stdout.readline() for _ in range(1001)}
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 141)
    assert len(lines) == 1001
    assert lines <= set(flights_csv.read_text().splitlines(keepends=True))
    assert not list(tmp_path.iterdir())


def test_a_terminal_gets_a_progress_bar_and_a_table(tmp_path):
    (tmp_path / "in.csv").write_text("name\n[bold]\x1b[2J\n")
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "80"}
    arguments = [*COMMAND, "sample", tmp_path / "in.csv", "-n", "1", "--seed", "1"]
    with subprocess.Popen(arguments, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        screen = b""
        with suppress(OSError):  # the terminal closes
            while chunk := os.read(ours, 4096):
                screen += chunk
    assert (process.returncode, screen.endswith(b"1 row, seed 1\r\n")) == (0, True)
    assert "━".encode() in screen
    assert "─".encode() in screen
    assert rb"[bold]\x1b[2J" in screen


def test_an_error_from_the_jvm_is_one_line(tmp_path):
    (tmp_path / "in.csv").write_text("a,b\n1\n")
    arguments = ["sample", tmp_path / "in.csv", "-n", "1", "--option", "inferSchema=false"]
    done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "Malformed CSV record" in done.stderr


def test_a_pipe_needs_neither_java_nor_pyspark(flights_csv, tmp_path):
    arguments = ["sample", "-n", "2", "--by", "carrier", "--seed", "1"]
    piped, direct = (
        subprocess.run(
            [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments, name],
            input=flights_csv.read_bytes(),
            env={"PATH": str(tmp_path)},
            capture_output=True,
            check=True,
        )
        for name in ("-", flights_csv)
    )
    assert (piped.stdout, piped.stdout.count(b"\n")) == (direct.stdout, 33)
    assert b"pyspark" not in piped.stderr and b" pandas\n" not in piped.stderr


def test_missing_java_gets_one_line(tmp_path):
    (tmp_path / "x.csv").write_text("a\n1\n")
    done = subprocess.run(
        [*COMMAND, "sample", tmp_path / "x.csv", "-n", "1", "--engine", "spark"],
        env={"PATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "Java was not found. Spark needs Java 17 or later" in done.stderr


def submit(tmp_path, *arguments):
    package = shutil.make_archive(tmp_path / "spark_reservoir", "zip", ROOT, "spark_reservoir")
    scripts = Path(sys.executable).parent
    done = subprocess.run(
        [
            *(
                scripts / "spark-submit",
                "--master",
                "local-cluster[2,1,1024]",
                "--py-files",
                package,
            ),
            *("--properties-file", "conf/spark.properties", "--conf", "spark.ui.enabled=false"),
            *("--conf", "spark.eventLog.enabled=true", "--conf", f"spark.eventLog.dir={tmp_path}"),
            *(
                "--conf",
                "spark.eventLog.compress=false",
                "--conf",
                "spark.eventLog.rolling.enabled=false",
            ),
            *arguments,
        ],
        cwd=ROOT,
        env={**os.environ, "PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert " INFO " not in done.stderr
    (events,) = tmp_path.glob("app-*")
    return done.stdout, events.read_text()


# Starting a cluster takes most of the time, so one job runs both of the scripts in conf/.
BOTH_SCRIPTS = """
import runpy, sys
flights, out = sys.argv[1:]
sys.argv[1:] = ["sample", flights, "-n", "2", "--by", "carrier", "-o", f"{out}.parquet"]
try:
    runpy.run_path("conf/command.py", run_name="__main__")
except SystemExit as ended:
    assert not ended.code
sys.argv[1:] = [flights, out]
runpy.run_path("conf/example_job.py", run_name="__main__")
"""


def test_the_command_and_the_example_job_under_spark_submit(flights_csv, tmp_path):
    header, *rows = flights_csv.read_text().splitlines(keepends=True)
    carriers = {}
    for row in rows:
        carriers.setdefault(row.split(",")[9], []).append(row)
    few = [row for flights in carriers.values() for row in flights[:30]]
    (tmp_path / "few.csv").write_text(header + "".join(few))
    (tmp_path / "both.py").write_text(BOTH_SCRIPTS)
    said, events = submit(tmp_path, tmp_path / "both.py", tmp_path / "few.csv", tmp_path / "out")
    assert "32 rows" in said
    assert pq.read_metadata(tmp_path / "out.parquet").num_rows == 32
    assert '"spark.master":"local-cluster[2,1,1024]"' in events
    assert '"spark.app.name":"sampling"' in events
    assert "train: 384, test: 96, review: 160" in said
    assert pq.read_table(tmp_path / "out" / "review").num_rows == 160
