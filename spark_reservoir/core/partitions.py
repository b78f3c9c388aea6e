"""What runs on an RDD's partitions. Executors may have nothing but the standard library.

Each function takes the seed of one call, into which `rdd.py` has already hashed the design and k.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import tee
from operator import itemgetter
from typing import Any, TypeVar

from spark_reservoir.core.checks import describe
from spark_reservoir.core.merge import merge_pairs, subsample
from spark_reservoir.core.reservoir import reservoir_sample_and_count
from spark_reservoir.core.seeds import derive_seed, generator
from spark_reservoir.core.weighted import (
    Entry,
    WeightedReservoir,
    WeightTypeError,
    WeightValueError,
)

T = TypeVar("T")

# This is (name, samples, count). The name is (partition, serial number), the same in every run.
NamedPair = tuple[tuple[int, int], list[T], int]

# Per-key reservoirs are handed to the shuffle when they hold this many items, to bound memory.
MAX_HELD = 500_000


def sample_partition(index: int, items: Iterable[T], k: int, seed: int) -> tuple[list[T], int]:
    return reservoir_sample_and_count(items, k, derive_seed(seed, "partition", index))


def take_quota(index: int, samples: list[T], quota: int, seed: int) -> list[T]:
    return subsample(samples, quota, generator(seed, "quota", index))


def weigh_partition(
    index: int, items: Iterable[T], weight: Callable[[T], float], k: int, seed: int
) -> tuple[list[Entry[T]], int, list[Exception]]:
    """Return the keyed sample, the count, and any error for the driver to raise as it is."""
    reservoir = WeightedReservoir[T](k, derive_seed(seed, "partition", index))
    offered, weighed = tee(items)
    try:
        reservoir.extend(offered, map(weight, weighed))
    except (WeightTypeError, WeightValueError) as error:
        # Only builtin types can travel back from an executor that lacks this package.
        kind = TypeError if isinstance(error, TypeError) else ValueError
        return [], 0, [kind(f"in partition {index}, {error}")]
    # Positions settle ties between keys, so each partition numbers its items in its own range.
    return reservoir._entries(offset=index << 64), reservoir.count, []


def sample_keys(
    index: int, pairs: Iterable[Any], k: int, seed: int
) -> Iterator[tuple[Hashable, NamedPair[Any]]]:
    """Keep a reservoir per key by Algorithm R (Vitter, 1985), whose only state is a count."""
    uniform = generator(seed, "partition", index).random
    reservoirs: dict[Hashable, list[Any]] = {}
    held = serial = 0
    for pair in pairs:
        try:
            key, value = pair
        except (TypeError, ValueError):
            raise TypeError(
                f"pair_rdd must hold (key, value) pairs, got {describe(pair)}; use rdd.keyBy"
            ) from None
        reservoir = reservoirs.get(key)
        if reservoir is None:
            reservoir = reservoirs[key] = [(index, serial), [], 0]
            serial += 1
            held += 1
        count = reservoir[2] = reservoir[2] + 1
        if count <= k:
            reservoir[1].append(value)
            held += 1
        elif (slot := int(uniform() * count)) < k:
            reservoir[1][slot] = value
        if held >= MAX_HELD:
            yield from ((key, tuple(pair)) for key, pair in reservoirs.items())
            reservoirs, held = {}, 0
    yield from ((key, tuple(pair)) for key, pair in reservoirs.items())


def merge_key(named: Iterable[NamedPair[T]], k: int, seed: int) -> tuple[list[T], int]:
    """Merge one key's pairs. Their names fix the order and the seed, whatever the shuffle did."""
    ordered = sorted(named, key=itemgetter(0))
    pairs = [(samples, count) for _, samples, count in ordered]
    if len(pairs) == 1:
        return pairs[0]
    return merge_pairs(pairs, k, generator(seed, "key", *ordered[0][0]))
