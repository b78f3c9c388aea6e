"""What a command runs in: a scratch folder, a progress bar, and Spark once it is asked for."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from spark_reservoir.cli.options import Launch
from spark_reservoir.cli.process.progress import Progress
from spark_reservoir.cli.process.signals import then_ignoring_signals
from spark_reservoir.files.listing import local_path

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_SETTINGS = ("PYSPARK_GATEWAY_PORT", "SPARK_CONF_DIR", "HADOOP_CONF_DIR", "YARN_CONF_DIR")
_SETTINGS_FILES = ("spark-defaults.conf", "spark-env.sh", "core-site.xml")


@dataclass(frozen=True)
class Runtime:
    launch: Launch
    # Whether Spark needs its catalog of tables.
    catalog: bool
    # A folder on this machine that is deleted at the end.
    scratch: Path
    progress: Progress
    # The first is unwound once the command's own JVM is gone, and can write no more.
    afterwards: ExitStack
    for_spark: ExitStack

    @cached_property
    def spark(self) -> "SparkSession":
        if self.launch.engine == "local":
            raise ValueError("tables and remote files need Spark; drop --engine")
        from spark_reservoir.cli.spark.session import start

        self.progress.say("Starting Spark")
        spark = start(self.launch, self.catalog, self.scratch, self.for_spark)
        self.progress.follow(spark.sparkContext)
        return spark

    @property
    def tries_without_spark(self) -> bool:
        return self.launch.engine != "spark" and not self._asks_spark

    @property
    def shares_our_disk(self) -> bool:
        """Any executors run on this machine."""
        return not self._asks_spark or str(self.spark.sparkContext.master).startswith("local")

    def local_path(self, path: str) -> Path | None:
        return local_path(self.spark if self._asks_spark else None, path)

    @cached_property
    def _asks_spark(self) -> bool:
        """Spark has settings, which may name a cluster, or another file system for plain paths."""
        home = os.environ.get("SPARK_HOME")
        has_files = home and any(Path(home, "conf", name).exists() for name in _SETTINGS_FILES)
        is_set = self.launch.conf or has_files or any(map(os.environ.get, _SETTINGS))
        return bool(is_set) and self.launch.engine != "local"


@contextmanager
def running(launch: Launch, catalog: bool) -> Iterator[Runtime]:
    with ExitStack() as stack, then_ignoring_signals():
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        progress = stack.enter_context(Progress(enabled=not launch.verbose))
        yield Runtime(launch, catalog, scratch, progress, stack.enter_context(ExitStack()), stack)
