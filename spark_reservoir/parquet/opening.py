"""Opens Parquet paths so that each file is read once, or names the file that would not be."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from spark_reservoir.files.links import link_files
from spark_reservoir.files.listing import Listing, escaped, is_hidden, list_local, local_path
from spark_reservoir.parquet.storage import Stamp, is_mounted, path_of
from spark_reservoir.parquet.table_formats import check_plain_local_parquet, check_plain_parquet
from spark_reservoir.spark.errors import SPARK_ERRORS, root_cause, unreadable_file
from spark_reservoir.spark.paths import list_files
from spark_reservoir.spark.session import is_connect


@dataclass(frozen=True)
class Opened:
    paths: list[str]
    df: DataFrame
    # The files, sorted.
    uris: list[str]

    @cached_property
    def listing(self) -> DataFrame:
        """A row for each file, with its partition columns. No file is opened for those."""
        return self.df.sparkSession.read.format("binaryFile").load(self.paths)

    @cached_property
    def partition_columns(self) -> set[str]:
        """The listing has four columns of its own. A key that shares a name with one is missed."""
        return set(self.listing.columns[4:])

    def lists(self, stamps: list[Stamp]) -> bool:
        """Whether the files that Python found under these names are the ones that Spark sees."""
        if not is_connect(self.df) and all(map(is_mounted, self.uris)):
            return True
        facts = ["_metadata.file_size", "unix_millis(_metadata.file_modification_time)"]
        listed = self.listing.selectExpr(*facts).coalesce(1).collect()
        return Counter(stamps) <= Counter(Stamp.of(self.uris[0], *row) for row in listed)


@contextmanager
def opened(spark: SparkSession, paths: list[str]) -> Iterator[Opened]:
    """What this gives holds only within the block."""
    local = _list_locally(spark, paths)
    if local and (listing := _needing_links(local)):
        check_plain_local_parquet(listing.roots, listing.hidden)
        with TemporaryDirectory() as scratch:
            links = escaped(f"file:{link_files(listing.files, Path(scratch))}")
            with opened(spark, [links]) as found:
                yield found
        return
    for path in paths:
        if is_hidden(_name(path)) and list_files(spark, path) == []:
            raise ValueError(f"Spark skips {path}, as its name starts with _ or a dot; rename it")
    if local:
        roots = (root for listing in local.values() for root in listing.roots)
        check_plain_local_parquet([*map(str, local), *roots])
    else:
        check_plain_parquet(spark, paths)
    df = _read(spark, paths)
    # Spark lists the summaries `_metadata` and `_common_metadata`, but reads no rows from them.
    uris = sorted(uri for uri in df.inputFiles() if not is_hidden(_name(uri)))
    found = Opened(paths, df, uris)
    _check_each_file_once(found)
    _check_none_beside_partitions(found)
    try:
        yield found
    except SPARK_ERRORS as error:
        if file := unreadable_file(error):
            raise ValueError(_why_unreadable(file, error)) from error
        raise


def _list_locally(spark: Any, paths: list[str]) -> dict[Path, Listing] | None:
    """What each path names, if Spark is on this machine and Python finds the same files."""
    if is_connect(spark) or not spark.sparkContext.master.startswith("local"):
        return None
    here = Path(spark._jvm.System.getProperty("user.dir"))
    patterns = [here / local for path in paths if (local := local_path(spark, path))]
    if len(patterns) < len(paths) or re.search(r"[{\\?\[#%]", "".join(paths)):
        return None  # Python might list other files for these than Hadoop does
    try:
        listings = {pattern: list_local([pattern]) for pattern in patterns}
    except (OSError, ValueError):
        return None  # Spark either has no need of that entry, or reports it
    return listings if all(found.files for found in listings.values()) else None


def _needing_links(listings: dict[Path, Listing]) -> Listing | None:
    """The files, if Spark cannot read them under their own names."""
    names = (_name(file.path) for listing in listings.values() for file in listing.files)
    roots = (root for listing in listings.values() for root in listing.roots)
    awkward = any(":" in name for name in (*names, *roots)) or any(
        is_hidden(pattern.name) and pattern.is_file() for pattern in listings
    )
    return list_local(list(listings)) if awkward else None


def _read(spark: SparkSession, paths: list[str]) -> DataFrame:
    try:
        reader = spark.read.options(ignoreMissingFiles="false", ignoreCorruptFiles="false")
        df = reader.option("parquet.page.verify-checksum.enabled", "true").parquet(*paths)
        _ = df.schema  # Connect reads nothing until asked
    except SPARK_ERRORS as error:
        # Spark 3.5 has no condition for this.
        if "Conflicting directory structures" in str(error):
            raise ValueError(
                f"path {', '.join(paths)} names several folders with key=value folders inside; "
                "name the one folder above them, or use "
                "sample(spark.read.option('basePath', that_folder).parquet(path), n)"
            ) from None
        file = unreadable_file(error)
        if not file and not isinstance(error, AnalysisException):
            raise
        cause = _why_unreadable(file, error) if file else str(error).splitlines()[0]
        raise ValueError(f"path {', '.join(paths)} has no Parquet to read: {cause}") from error
    return df


def _why_unreadable(file: str, error: Exception) -> str:
    if ":" in _name(file):
        return f"Hadoop cannot open {file}, as its name holds a colon; rename it"
    return f"{file} is corrupt or unreadable ({root_cause(error)}); restore it, or move it away"


def _check_each_file_once(found: Opened) -> None:
    """Spark reads a file once for each path that covers it, and lists it only once."""
    if len(found.paths) == 1 and "{" not in found.paths[0]:
        return
    files = {os.path.realpath(path_of(uri)) if is_mounted(uri) else uri for uri in found.uris}
    if found.listing.count() > len(files):
        raise ValueError("path covers a file more than once; list each file or folder once")


def _check_none_beside_partitions(found: Opened) -> None:
    """Once Spark has found key=value folders, it skips any file that is not in one."""
    keys = {uri: sum("=" in step for step in uri.split("/")[:-1]) for uri in found.uris}
    if len(set(keys.values())) > 1 and found.partition_columns:
        raise ValueError(
            f"Spark would skip {unquote(min(keys, key=keys.__getitem__))}, which is not in a "
            "key=value folder as other files are; move it into one"
        )


def _name(path: str) -> str:
    return path.rpartition("/")[2]
