"""RDDs: a reservoir per partition, then the weighted merge."""

from collections.abc import Callable, Hashable, Iterable
from functools import reduce
from operator import itemgetter
from typing import Any, TypeVar

from pyspark import RDD, StorageLevel
from pyspark.serializers import UTF8Deserializer

from spark_reservoir.core import partitions
from spark_reservoir.core.checks import check_size, describe
from spark_reservoir.core.merge import draw_quotas
from spark_reservoir.core.seeds import derive_seed, generator, resolve_seed
from spark_reservoir.core.weighted import merge_entries
from spark_reservoir.spark.session import described
from spark_reservoir.spark.shipping import shipped

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

# Up to this many items, the driver collects every reservoir, which saves a job.
DRIVER_BUDGET = 20_000
# One task merges this many weighted reservoirs.
_FAN_IN = 32


def sample_partitions(rdd: RDD[T], k: int, seed: int | None = None) -> RDD[tuple[list[T], int]]:
    """Return an RDD with one `(samples, count)` pair for each partition, empty ones too.

    >>> pairs = sample_partitions(sc.parallelize(range(100), 4), 3, seed=1)
    >>> [(len(samples), count) for samples, count in pairs.collect()]
    [(3, 25), (3, 25), (3, 25), (3, 25)]

    No job runs. The pairs are independent, as `merge_samples` needs.
    """
    _check_rdd("rdd", rdd)
    k = check_size("k", k)
    return _reservoirs(rdd, k, _call_seed(seed, "sample_partitions", k))


def sample_rdd(
    rdd: RDD[T], k: int, *, weight: Callable[[T], float] | None = None, seed: int | None = None
) -> tuple[list[T], int]:
    """Draw k items in one pass, and return them in random order with the RDD's count.

    >>> samples, count = sample_rdd(sc.parallelize(range(1000), 4), 5, seed=1)
    >>> len(samples), count
    (5, 1000)

    Every subset is equally likely, unless `weight` gives each item's weight for successive draws.
    Items need only pickle. Past a fixed budget, the driver receives O(k + partitions) of them.
    """
    _check_rdd("rdd", rdd)
    k = check_size("k", k)
    seed = _call_seed(seed, "sample_rdd" if weight is None else "weighted sample_rdd", k)
    if weight is not None and not callable(weight):
        raise TypeError(
            f"weight must be a function of the item, got {describe(weight)}; "
            "use one such as lambda row: row['amount']"
        )
    with described(rdd.context, f"sample_rdd, {k} items"):
        samples, count = (
            _uniform(rdd, k, seed) if weight is None else _weighted(rdd, k, weight, seed)
        )
    generator(seed, "order").shuffle(samples)
    return samples, count


def sample_rdd_by_key(
    pair_rdd: RDD[tuple[K, T]], k: int, *, seed: int | None = None
) -> RDD[tuple[K, tuple[list[T], int]]]:
    """Return an RDD of `(key, (samples, count))`, with k values drawn uniformly for each key.

    >>> pairs = sc.parallelize([("a", 1), ("a", 2), ("a", 3), ("b", 4)], 2)
    >>> sample_rdd_by_key(pairs, 2, seed=1).collectAsMap()["b"]
    ([4], 1)

    No job runs. Only the reservoirs are shuffled.
    """
    _check_rdd("pair_rdd", pair_rdd)
    size = check_size("k", k)
    base = _call_seed(seed, "sample_rdd_by_key", size)
    sample, merge = shipped(partitions.sample_keys), shipped(partitions.merge_key)
    pairs: RDD[Any] = pair_rdd.mapPartitionsWithIndex(
        lambda index, items: sample(index, items, size, base)
    )
    grouped = pairs.groupByKey(max(pairs.getNumPartitions(), 1))
    return grouped.mapValues(lambda named: merge(named, size, base))


def _call_seed(seed: int | None, design: str, k: int) -> int:
    """The seed behind every random number of one call.

    A caller may give one seed to a chain of calls. Were a later call to replay the numbers of an
    earlier one, it would favour the positions that those numbers had already favoured.
    """
    return derive_seed(resolve_seed(seed), design, k)


def _reservoirs(rdd: RDD[T], k: int, seed: int) -> RDD[tuple[list[T], int]]:
    sample = shipped(partitions.sample_partition)
    batched = _in_batches(rdd)
    return batched.mapPartitionsWithIndex(lambda index, items: [sample(index, items, k, seed)])


def _uniform(rdd: RDD[T], k: int, seed: int) -> tuple[list[T], int]:
    pairs = _reservoirs(rdd, k, seed)
    rng = generator(seed, "merge")
    if k * rdd.getNumPartitions() <= DRIVER_BUDGET:
        collected = pairs.collect()
        counts = [count for _, count in collected]
        taken = [
            partitions.take_quota(index, collected[index][0], quota, seed)
            for index, quota in enumerate(draw_quotas(counts, k, rng))
        ]
    else:
        pairs.persist(StorageLevel.MEMORY_AND_DISK)
        try:
            counts = pairs.map(itemgetter(1)).collect()
            taken = _fetch_quotas(pairs, counts, draw_quotas(counts, k, rng), seed)
        finally:
            pairs.unpersist()
    return [item for items in taken for item in items], sum(counts)


def _fetch_quotas(
    pairs: RDD[tuple[list[T], int]], counts: list[int], quotas: list[int], seed: int
) -> list[list[T]]:
    take = shipped(partitions.take_quota)
    wanted = {index: quota for index, quota in enumerate(quotas) if quota}

    # Annotations are pickled too, and a type variable of ours would need this package to load.
    def fetch(index: int, found: Iterable[Any]) -> list[Any]:
        return [
            (take(index, samples, min(wanted[index], len(samples)), seed), count)
            for samples, count in found
        ]

    if not wanted:
        return []
    fetched = pairs.context.runJob(pairs.mapPartitionsWithIndex(fetch), list, list(wanted))
    for index, (_, count) in zip(wanted, fetched, strict=True):
        if count != counts[index]:
            raise RuntimeError(
                f"partition {index} was lost and came back with {count} items, not "
                f"{counts[index]}; checkpoint the RDD, or run again"
            )
    return [samples for samples, _ in fetched]


def _weighted(rdd: RDD[T], k: int, weight: Callable[[T], float], seed: int) -> tuple[list[T], int]:
    weigh, smallest = shipped(partitions.weigh_partition), shipped(merge_entries)

    def merge(left: Any, right: Any) -> Any:
        return smallest(left[0], right[0], k), left[1] + right[1], (left[2] + right[2])[:1]

    level: RDD[Any] = rdd.mapPartitionsWithIndex(
        lambda index, items: [(index, weigh(index, items, weight, k, seed))]
    )
    width = rdd.getNumPartitions()
    while width > 1 and k * width > DRIVER_BUDGET:
        width = -(-width // _FAN_IN)
        level = level.map(lambda named: (named[0] // _FAN_IN, named[1])).reduceByKey(merge, width)
    nothing: Any = [], 0, []
    entries, count, errors = reduce(merge, level.values().collect(), nothing)
    if errors:
        raise errors[0]
    return [item for _, _, item in entries], count


def _in_batches(rdd: RDD[T]) -> RDD[T]:
    """The same items. `textFile` sends Python a line at a time, and pickled batches are quicker."""
    source: Any = rdd
    lines = source._jrdd_deserializer
    if type(rdd) is not RDD or not isinstance(lines, UTF8Deserializer) or not lines.use_unicode:
        return rdd
    serialiser = source.ctx._jvm.org.apache.spark.api.python.SerDeUtil
    return RDD(serialiser.javaToPython(source._jrdd), rdd.context)


def _check_rdd(name: str, rdd: object) -> None:
    if not isinstance(rdd, RDD):
        raise TypeError(
            f"{name} must be an RDD, got {describe(rdd)}; use sample for a DataFrame and "
            "reservoir_sample_and_count for a Python iterable"
        )
