"""The Spark session that a command runs in: spark-submit's, or a quiet local one of its own."""

import logging
import os
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from spark_reservoir.cli.options import Launch
from spark_reservoir.cli.process.processes import killing_new_children

_NEEDS_JAVA = "Spark needs Java 17 or later; install it, then put it on PATH or set JAVA_HOME"

# Spark's defaults would change values or drop columns between the input and the output.
_FAITHFUL = {
    "spark.sql.parquet.mergeSchema": "true",
    "spark.sql.orc.mergeSchema": "true",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",
    # Without this, Spark 4 knows only a few encodings, and cp1252 is not among them.
    "spark.sql.legacy.javaCharsets": "true",
    # Spark 4.1 would merge the partitions of staged text, and a seed would then give other rows.
    "spark.sql.unionOutputPartitioning": "false",
}


def start(launch: Launch, catalog: bool, scratch: Path, stack: ExitStack) -> SparkSession:
    """`stack` undoes it."""
    if not launch.verbose:
        logging.disable(logging.CRITICAL)  # PySpark and Py4J log the errors that they raise
        stack.callback(logging.disable, logging.NOTSET)
    owned = "PYSPARK_GATEWAY_PORT" not in os.environ and SparkContext._gateway is None
    if not owned:
        spark = _session(launch.conf)  # the JVM is someone else's, and so are its settings
    else:
        stack.enter_context(killing_new_children())
        spark = _start_local(launch, catalog, scratch)
    for name, value in _FAITHFUL.items():
        if spark.conf.get(name, None) is None:
            spark.conf.set(name, value)
            if not owned:
                stack.callback(spark.conf.unset, name)
    return spark


def _session(settings: dict[str, str]) -> SparkSession:
    handler = signal.getsignal(signal.SIGINT)
    SparkContext.getOrCreate(SparkConf().setAll(list(settings.items())))
    # PySpark's own handler calls the JVM on a connection in use, which can lose the Ctrl-C.
    signal.signal(signal.SIGINT, handler)
    return SparkSession.builder.config(map=dict(settings)).getOrCreate()


def _start_local(launch: Launch, catalog: bool, scratch: Path) -> SparkSession:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=os.path.join(home, "bin") if home else None):
        raise RuntimeError(f"Java was not found{' in JAVA_HOME' if home else ''}. {_NEEDS_JAVA}")
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    memory = psutil.virtual_memory().total
    settings = {
        "spark.master": "local[*]",
        "spark.app.name": "spark-reservoir",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": f"{min(max(memory // 4 >> 20, 1024), 16_384)}m",
        "spark.driver.defaultJavaOptions": f'-XX:-UsePerfData "-Djava.io.tmpdir={scratch}"',
        "spark.sql.catalogImplementation": "hive" if catalog else "in-memory",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        **launch.conf,
    }
    if launch.verbose:
        return _session(settings)
    log = scratch / "spark.log"
    try:
        with _children_write_to(log):
            return _session(settings)
    except Exception as error:
        said = log.read_text(errors="replace")
        if "UnsupportedClassVersionError" in said:
            raise RuntimeError(f"this Java is too old. {_NEEDS_JAVA}") from error
        lines = [line for line in said.splitlines() if "Error" in line or "Exception" in line]
        cause = lines[0] if lines else str(error)
        raise RuntimeError(f"Spark did not start: {cause} (--verbose shows more)") from error


@contextmanager
def _children_write_to(log: Path) -> Iterator[None]:
    """The JVM keeps the streams that it starts with, and prints before any log setting holds."""
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        with log.open("wb") as file:
            for stream in saved:
                os.dup2(file.fileno(), stream)
        yield
    finally:
        for stream, copy in saved.items():
            os.dup2(copy, stream)
            os.close(copy)
