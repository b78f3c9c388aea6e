"""Which columns of a DataFrame come straight out of Parquet files, by the text of its plan."""

import re
from dataclasses import dataclass
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from spark_reservoir.spark.columns import helper
from spark_reservoir.spark.session import explain, is_connect

_MARK = helper("output")
_STEPS = re.compile(r"Scan parquet(,(ColumnarToRow|Filter|Project))*,Project(,AdaptiveSparkPlan)?")
# A table format has an index of its own, and its files do not say which rows are deleted.
_PLAIN_INDEX = re.compile(r"^Location: (InMemory|Catalog)FileIndex", re.MULTILINE)


@dataclass(frozen=True)
class Scan:
    # For each column that is returned as the files store it: its place, and its name in the files.
    # Computed columns and partition columns are not among them.
    stored: dict[int, str]
    skips_partitions: bool

    @classmethod
    def of(cls, df: DataFrame) -> "Scan | None":
        """None unless `df` only filters and projects one scan, whose rows tell their places."""
        names = {name.lower() for name in df.columns}
        if "_metadata" in names or len(names) < len(df.columns):
            return None
        text = explain(df.toDF(*(f"{_MARK}_{i}" for i in range(len(df.columns)))), "formatted")
        steps = re.findall(r"^\(\d+\) (Scan parquet|\w+)", text, re.MULTILINE)
        outputs = re.findall(r"^Output \[\d+\]: \[(.*)\]$", text, re.MULTILINE)
        schema = re.search(r"^ReadSchema: struct<(.*)>$", text, re.MULTILINE)
        if not (_STEPS.fullmatch(",".join(steps)) and _PLAIN_INDEX.search(text) and schema):
            return None
        # A plan writes a column as its name and an id. The marks show where each expression ends.
        *shown, _ = re.split(rf" AS {_MARK}_\d+#\d+L?(?:, |$)", outputs[-1] if outputs else "")
        if len(shown) != len(df.columns) or not _has_metadata(df):
            return None
        read = {c[0].lower(): c[1] for c in re.finditer(r"(?:^|(?<=, ))(.*?)#\d+L?", outputs[0])}
        in_files, stored = f",{_top_level(schema[1])}", {}
        for place, (expression, field) in enumerate(zip(shown, df.schema, strict=True)):
            name = read.get(expression.lower())
            # A text literal could be spelled like a column, but only a column is nullable.
            if name is not None and f",{name}:" in in_files and field.nullable:
                stored[place] = name
        return cls(stored, "\nPartitionFilters: " in text)


def has_hadoop_options(df: DataFrame) -> bool:
    """Whether the scan's reader may have been given settings for its file system."""
    return is_connect(df) or "fs." in _option_names(df)


def skips_corrupt_files(df: DataFrame) -> bool:
    """Whether it may. Under Connect, only the session's setting can be seen."""
    setting = df.sparkSession.conf.get("spark.sql.files.ignoreCorruptFiles")
    return setting != "false" or (not is_connect(df) and "ignorecorruptfiles" in _option_names(df))


def _option_names(df: Any) -> str:
    relation = df._jdf.queryExecution().optimizedPlan().collectLeaves().head().relation()
    return str(relation.options().keys().mkString(" ").lower())


def _top_level(fields: str) -> str:
    """Drop the fields of nested types from a list of names and types."""
    shorter = re.sub(r"<[^<>]*>", "", fields)
    return fields if shorter == fields else _top_level(shorter)


def _has_metadata(df: DataFrame) -> bool:
    try:
        return bool(df.select("_metadata.row_index").columns)
    except AnalysisException:  # a view hides it
        return False
