"""A store's files: each method is one listing, read, write or delete through Spark."""

import re
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from urllib.parse import unquote

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from spark_reservoir.files.listing import escaped
from spark_reservoir.spark.paths import delete_path, list_files
from spark_reservoir.store.failures import damaged, unstorable_rows_named
from spark_reservoir.store.listing import Attempt, Listing
from spark_reservoir.store.manifest import Manifest
from spark_reservoir.store.schema import THRESHOLD_OF

# A session may be set to skip bad files, which would quietly shorten the sample.
_STRICT = {"ignoreCorruptFiles": "false", "ignoreMissingFiles": "false"}
_LIST_RETRIES = 4
_HIDDEN = re.compile(r".*/(v(\d{10})/([0-9a-f]{32})/rows/[_.][^/]*)/.*")


@dataclass(frozen=True)
class Files:
    spark: SparkSession
    path: str

    def listing(self) -> Listing:
        uris = self._retried(lambda: list_files(self.spark, escaped(self.path)))
        return Listing.of(self.path, uris or [])

    def unfinished(self) -> dict[Attempt, set[str]]:
        """The hidden folders that hold part files, as an unfinished write leaves them."""
        # A listing passes over hidden names, and a pattern does not. Hadoop nests two of them.
        pattern = f"{escaped(self.path)}/v[0-9]*/*/rows/[_.]*/{{*,*/[_.]*/*}}"
        found: dict[Attempt, set[str]] = {}
        for uri in self._retried(lambda: list_files(self.spark, pattern)) or []:
            if match := _HIDDEN.fullmatch(unquote(uri)):
                found.setdefault(Attempt(int(match[2]), match[3]), set()).add(match[1])
        return found

    def read_manifest(self, attempt: Attempt) -> Manifest:
        file = f"{self.path}/{attempt.manifest_file}"
        try:
            lines = self.spark.read.options(**_STRICT).text(escaped(file)).collect()
        except Exception as error:
            raise damaged(self.path, f"its manifest cannot be read ({file})") from error
        return Manifest.from_json("\n".join(line for (line,) in lines), self.path)

    def read_rows(self, attempt: Attempt, manifest: Manifest) -> DataFrame | None:
        """The stored rows with their keys, or None before the first batch."""
        if manifest.schema is None:
            return None
        paths = (escaped(f"{self.path}/{attempt.folder}/rows/{name}") for name in manifest.files)
        schema = StructType.fromJson(deepcopy(manifest.schema))  # it alters collation names
        return self.spark.read.options(**_STRICT).schema(schema).parquet(*paths)

    def write_rows(self, attempt: Attempt, rows: DataFrame) -> None:
        with unstorable_rows_named():
            rows.write.parquet(f"{self.path}/{attempt.folder}/rows")

    def describe_rows(self, attempt: Attempt, manifest: Manifest, rows: DataFrame) -> Manifest:
        """Put the names, schema and count of the rows that an attempt wrote into its manifest."""
        manifest = replace(manifest, files=attempt.rows, schema=rows.schema.jsonValue())
        written = self.read_rows(attempt, manifest)
        assert written is not None
        marked = THRESHOLD_OF if manifest.has_thresholds else "NULL"
        ((count, thresholds),) = written.selectExpr("count(*)", f"count({marked})").collect()
        return replace(manifest, rows=count, thresholds=thresholds)

    def write_manifest(self, attempt: Attempt, manifest: Manifest) -> None:
        line = self.spark.range(0, 1, 1, 1).select(F.lit(manifest.to_json()))
        line.write.text(f"{self.path}/{attempt.folder}/manifest")

    def delete(self, relative: str) -> None:
        delete_path(self.spark, f"{self.path}/{relative}")

    @staticmethod
    def _retried(list_once: Callable[[], list[str] | None]) -> list[str] | None:
        """Spark's listing fails if another writer deletes a folder while it is being listed."""
        for _ in range(_LIST_RETRIES):
            with suppress(Exception):
                return list_once()
        return list_once()
