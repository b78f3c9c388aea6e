"""Pins: copies of rows with their lineage cut, so they hold still or fail loudly."""

from contextlib import suppress
from inspect import signature
from typing import Any

from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession

from spark_reservoir.spark.session import is_connect

# A result up to this size, as the executors store it, is copied to the driver's disk.
DRIVER_BYTES = 64 * 2**20


class Pins:
    """The pins of one call. When it ends, all are freed but those that its result reads."""

    def __init__(self) -> None:
        self._pins: list[DataFrame] = []
        self._kept: set[int] = set()

    def pin(self, rows: DataFrame, read_next: bool = False) -> DataFrame:
        """With `read_next`, the caller is about to read all rows, and that job makes the pin."""
        # Disk is quicker than the heap for large pins and no slower for small ones, and it leaves
        # the caller's cached data in memory. Spark 3.5 offers no choice.
        try:
            has_choice = "storageLevel" in signature(rows.localCheckpoint).parameters
            pinned = rows.localCheckpoint(not read_next, *[StorageLevel.DISK_ONLY] * has_choice)
        except Exception as error:
            if _can_pin(rows.sparkSession):
                raise
            raise RuntimeError(
                "this Spark refuses localCheckpoint, which makes a result hold still; "
                "use sample(..., lazy=True), with id or cluster so that it repeats"
            ) from error
        self._pins.append(pinned)
        return pinned

    def hand_over(self, rows: DataFrame) -> DataFrame:
        """Make rows that read this call's pins outlive the call, and return them."""
        if _has_checkpoint_directory(rows.sparkSession):
            return rows.checkpoint()
        if not is_connect(rows):
            self._kept |= _rdds_read_by(rows)
        return rows

    def __enter__(self) -> "Pins":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        room = DRIVER_BYTES
        while self._pins:
            pinned: Any = self._pins.pop()
            if is_connect(pinned):
                continue  # the server frees a pin once the client drops it
            rdd = pinned._jdf.queryExecution().logical().rdd()
            context = pinned.sparkSession._jsc.sc()
            if kind is not None or rdd.id() not in self._kept:
                context.unpersistRDD(rdd.id(), False)  # RDD.unpersist would log a warning
            elif not context.isLocal():
                # The result is right without the copy, and a platform may hide these classes.
                with suppress(Exception):
                    room -= _copy_to_driver(pinned.sparkSession._jvm, rdd, room)


class NoPins(Pins):
    """Leaves every plan as it is, to be evaluated when it is read."""

    def pin(self, rows: DataFrame, read_next: bool = False) -> DataFrame:
        return rows

    def hand_over(self, rows: DataFrame) -> DataFrame:
        return rows


def _can_pin(spark: SparkSession) -> bool:
    nothing = spark.range(0)
    try:
        nothing.localCheckpoint(False)
    except Exception:
        return False
    return True


def _has_checkpoint_directory(spark: SparkSession) -> bool:
    with suppress(Exception):  # a platform that hides the setting has none to offer
        if is_connect(spark):
            return bool(spark.conf.get("spark.checkpoint.dir", None))
        return spark.sparkContext.getCheckpointDir() is not None
    return False


def _rdds_read_by(rows: Any) -> set[int]:
    leaves = rows._jdf.queryExecution().analyzed().collectLeaves()
    found = (leaves.apply(index) for index in range(leaves.size()))
    return {leaf.rdd().id() for leaf in found if leaf.nodeName() == "LogicalRDD"}


def _copy_to_driver(jvm: Any, rdd: Any, room: int) -> int:
    """Replicate a pin's blocks on the driver if they fit in `room`, and return their size.

    Spark reads a block from wherever it is held, so the rows then outlive every executor. The
    bytes are never decoded, and the copy is freed with the pin.
    """
    spark, size = jvm.org.apache.spark, 0
    manager = _block_manager(jvm, rdd.context())
    master, block_id, rdd_id = manager.master(), spark.storage.RDDBlockId, rdd.id()
    blocks = []
    for index in range(rdd.getNumPartitions()):
        blocks.append(block_id(rdd_id, index))
        status = master.getLocationsAndStatus(blocks[-1], "").get().status()
        if (size := size + status.diskSize() + status.memSize()) > room:
            return 0
    buffer, level = spark.network.buffer.NioManagedBuffer, spark.storage.StorageLevel.DISK_ONLY()
    kind = rdd.elementClassTag()
    # Spark 4.3 seals each block with a checksum, and ignores a replica that comes without it.
    seals = "getSealedChecksum" in dir(master)
    for block in blocks:
        data = buffer(manager.getRemoteBytes(block).get().toByteBuffer())
        seal = []
        if seals:
            checksum = master.getSealedChecksum(block)
            seal = [checksum, checksum.isDefined()]
        manager.putBlockData(block, data, level, kind, *seal)
    return size


def _block_manager(jvm: Any, context: Any) -> Any:
    """Call `context.env().blockManager()` through a method handle.

    Py4J lists all of an object's methods to call one. That fails for SparkEnv on Spark 4.3, where
    a signature needs a protobuf class that PySpark lacks. A handle resolves one method alone.
    """
    named, invoke = jvm.java.lang.Class.forName, jvm.java.lang.invoke
    returns = invoke.MethodType.methodType(named("org.apache.spark.storage.BlockManager"))
    lookup = invoke.MethodHandles.publicLookup()
    method = lookup.findVirtual(named("org.apache.spark.SparkEnv"), "blockManager", returns)
    return method.invokeWithArguments([context.env()])
