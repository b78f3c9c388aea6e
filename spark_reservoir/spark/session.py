"""The few things that classic Spark and Spark Connect offer under different, private names."""

import re
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar, cast
from uuid import uuid4

import pyspark
from pyspark.sql import DataFrame, SparkSession

SPARK_4 = int(pyspark.__version__.split(".")[0]) >= 4

Result = TypeVar("Result")

_DESCRIPTION = "spark.job.description"
_MAX_FIELDS = "spark.sql.debug.maxToStringFields"
_max_fields_lock = threading.Lock()


def is_connect(value: object) -> bool:
    """Whether a session, DataFrame or Column belongs to Spark Connect."""
    return type(value).__module__.startswith("pyspark.sql.connect")


@contextmanager
def described(owner: Any, text: str) -> Iterator[None]:
    """Name this thread's jobs in the Spark UI, then restore the caller's description.

    `owner` is a SparkSession or a SparkContext. A Connect server names jobs itself.
    """
    if is_connect(owner):
        yield
        return
    context = getattr(owner, "sparkContext", owner)
    previous = context.getLocalProperty(_DESCRIPTION)
    context.setLocalProperty(_DESCRIPTION, f"spark_reservoir: {text}")
    try:
        yield
    finally:
        context.setLocalProperty(_DESCRIPTION, previous)


def in_other_thread(spark: SparkSession, task: Callable[[Any], Result]) -> Callable[[Any], Result]:
    """Let a task run elsewhere under this thread's job group and tags, so it can be cancelled."""
    inherit: Any = pyspark.inheritable_thread_target
    wrapped: Callable[[Any], Result] = (inherit(spark) if SPARK_4 else inherit)(task)
    return wrapped


def count_cores(spark: SparkSession) -> int:
    """How many tasks Spark runs at once. Connect tells that only in the plan of a range."""
    if not is_connect(spark):
        return spark.sparkContext.defaultParallelism
    stated = re.search(r"splits=(\d+)", explain(spark.range(1), "simple"))
    return int(stated[1]) if stated else 1


def hadoop_setting(spark: Any, name: str) -> str | None:
    """Under Connect, this sees Spark's settings but not the server's Hadoop files."""
    if is_connect(spark):
        value = spark.conf.get(name, None) or spark.conf.get(f"spark.hadoop.{name}", None)
    else:
        value = spark.conf.get(name, None) or spark._jsc.hadoopConfiguration().get(name)
    return value or None


def explain(df: Any, mode: str) -> str:
    """What `df.explain(mode=mode)` prints."""
    if is_connect(df):
        return str(df._explain_string(mode=mode))
    return str(df.sparkSession._jvm.PythonSQLUtils.explainString(df._jdf.queryExecution(), mode))


def explain_whole(df: DataFrame, mode: str) -> str:
    """The same without Spark's cut at 25 fields, unless the platform forbids lifting it."""
    conf = df.sparkSession.conf
    with _max_fields_lock, ExitStack() as undo:
        with suppress(Exception):
            previous = conf.get(_MAX_FIELDS, None)
            conf.set(_MAX_FIELDS, str(2**31 - 1))
            if previous is None:
                undo.callback(conf.unset, _MAX_FIELDS)
            else:
                undo.callback(conf.set, _MAX_FIELDS, previous)
        return explain(df, mode)


def input_files(df: DataFrame) -> set[str]:
    """The files that a query on `df` would read now."""
    fresh: Any = df.select("*")  # a DataFrame remembers its first answer
    if is_connect(fresh):
        return set(fresh.inputFiles())
    # PySpark's own method makes a round trip to the JVM for each file.
    text = fresh.sparkSession._jvm.scala.runtime.ScalaRunTime.stringOf(fresh._jdf.inputFiles())
    return set(text.removeprefix("Array(").removesuffix(")").split(", "))


def with_short_plan(df: DataFrame) -> DataFrame:
    """The same rows. A Connect client can send only about 30 nested steps, so a view holds them."""
    if not is_connect(df):
        return df
    spark, name = df.sparkSession, f"spark_reservoir_{uuid4().hex}"
    df.createTempView(name)
    view: Any = spark.table(name)

    def drop() -> None:
        with suppress(Exception):  # the session may have ended
            spark.catalog.dropTempView(name)

    # Every DataFrame made from the view holds its plan.
    weakref.finalize(view._plan, drop).atexit = False
    return cast(DataFrame, view)


def with_columns_of(source: DataFrame, result: DataFrame) -> DataFrame:
    """Let `source["x"]` name a column of the result, as it does on classic Spark.

    Connect finds such a column by the id of the source's plan, and a pin has cut that plan off.
    """
    if not is_connect(source):
        return result
    origin: Any = source
    stand_in: Any = result.select("*")
    # Clients differ in which of these they keep the id under.
    for name in vars(stand_in._plan).keys() & {"_plan_id", "_root_plan_id"}:
        setattr(stand_in._plan, name, origin._plan._plan_id)
    named: DataFrame = stand_in.select("*")
    return named
