"""The groups, ids and weights of some rows, and the keys made from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spark_reservoir.core.batches import from_numbers
from spark_reservoir.core.checks import is_column
from spark_reservoir.core.designs import faults
from spark_reservoir.core.designs.design import Clusters, Design, Positions, Weighted
from spark_reservoir.local import keys, xxh64
from spark_reservoir.local.keys import Floats
from spark_reservoir.local.xxh64 import Words

Ints = NDArray[np.int64]
# Finds the Arrow array for an argument's name and a column's.
Finder = Callable[[str, Any], Any]

# Rows are numbered as if Spark held this many in each partition, which is how the command hands
# text files to it. So a seed gives the same rows in both engines.
PARTITION_ROWS = 2_000_000


class NeedsSparkError(TypeError):
    """Only the Spark engine can do this."""


@dataclass(frozen=True)
class Columns:
    names: list[str]
    arrays: list[Any]

    @classmethod
    def of(cls, find: Finder, argument: str, given: Any) -> "Columns":
        names = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
        if given is not None and not names:
            raise faults.empty_list(argument)
        found = [_find(find, argument, name) for name in names]
        arrays = list(map(keys.comparable, found))
        for name, values, array in zip(names, found, arrays, strict=True):
            if array is None:
                raise NeedsSparkError(
                    f"{argument} column {name!r} is a {values.type}, which only Spark can compare; "
                    "make a flat column of it, or pass a Spark DataFrame"
                )
        return cls(names, arrays)

    def take(self, rows: Ints) -> "Columns":
        return Columns(self.names, [array.take(from_numbers(rows)) for array in self.arrays])

    def row(self, index: int) -> list[Any]:
        return [array[int(index)].as_py() for array in self.arrays]

    def any_null(self) -> NDArray[np.bool_]:
        return np.asarray(np.logical_or.reduce([keys.nulls(array) for array in self.arrays]))


@dataclass(frozen=True)
class Population:
    design: Design
    size: int
    by: Columns
    # The id or cluster columns.
    id: Columns
    weight: Floats | None
    # The number of the first row, where the rows are a batch of a larger input.
    first: int = 0

    @classmethod
    def of(cls, design: Design, size: int, find: Finder, first: int = 0) -> "Population":
        if design.aggregate:
            raise _needs_spark(design.aggregate[0])
        unit, key = design.unit, design.key
        argument = "cluster" if isinstance(unit, Clusters) else "id"
        identity = Columns.of(find, argument, None if isinstance(unit, Positions) else unit.columns)
        weight = _weights(find, key.weight) if isinstance(key, Weighted) else None
        return cls(design, size, Columns.of(find, "by", design.by), identity, weight, first)

    @cached_property
    def _grouping(self) -> tuple[Ints, Ints]:
        return numbered(self.by.arrays, self.size)

    @property
    def groups(self) -> Ints:
        """Each row's group, numbered from 0."""
        return self._grouping[0]

    @cached_property
    def group_values(self) -> Columns:
        return self.by.take(self._grouping[1])

    @cached_property
    def sizes(self) -> Ints:
        """Each group's rows that can be drawn, so not those of weight zero."""
        groups = self.groups if self.weight is None else self.groups[self.weight > 0]
        return np.bincount(groups, minlength=len(self._grouping[1]))

    def take(self, rows: Ints) -> "Population":
        weight = None if self.weight is None else self.weight[rows]
        return replace(
            self, size=len(rows), by=self.by.take(rows), id=self.id.take(rows), weight=weight
        )

    def group_hash(self, seed: int) -> Ints:
        state = keys.start(seed, "group")
        if not self.by.arrays:
            return keys.with_zero(state).view(np.int64)
        return keys.with_columns(state, self.group_values.arrays).view(np.int64)

    def tie(self, seed: int) -> Ints:
        if not self._ids:
            return self._positions
        return keys.with_columns(keys.start(seed, "tie"), self._ids).view(np.int64)

    def uniform(self, seed: int) -> Floats:
        state = keys.start(seed, "key" if self._ids else "position")
        if self.design.keys_follow_group:
            state = self.by_group(state)[self.groups]
        if not self._ids:
            return keys.as_uniform(xxh64.of_numbers(self._positions, state))
        return keys.as_uniform(keys.with_columns(state, self._ids))

    def key(self, seed: int) -> Floats:
        """A row of weight zero gets an infinite key."""
        if self.weight is None:
            return self.uniform(seed)
        with np.errstate(divide="ignore"):
            key: Floats = np.log(-np.log1p(-self.uniform(seed))) - np.log(self.weight)
        return key

    def by_group(self, state: Words) -> Words:
        """Go on from a hash with the values of each group."""
        return keys.with_columns(state, self.group_values.arrays)

    @cached_property
    def _positions(self) -> Ints:
        partition, place = np.divmod(np.arange(self.first, self.first + self.size), PARTITION_ROWS)
        positions: Ints = (partition << 33) + place
        return positions

    @cached_property
    def _ids(self) -> list[Any]:
        if self.design.by_position and self.design.keeps_all_rows:  # Spark keeps a place as an id
            return [from_numbers(self._positions)]
        return self.id.arrays


def numbered(arrays: Sequence[Any], size: int) -> tuple[Ints, Ints]:
    """Number the different combinations of values. Return each row's, and a row of each."""
    if not arrays:
        return np.zeros(size, np.int64), np.zeros(min(size, 1), np.int64)
    codes, count = _codes(arrays[0])
    for array in arrays[1:]:
        more, kinds = _codes(array)
        codes, count = _codes(from_numbers(codes * kinds + more))
    rows = np.empty(count, np.int64)
    rows[codes] = np.arange(size)
    return codes, rows


def _codes(array: Any) -> tuple[Ints, int]:
    coded = array.dictionary_encode(null_encoding="encode")
    return keys.numbers(coded.indices).astype(np.int64), len(coded.dictionary)


def _find(find: Finder, argument: str, name: Any) -> Any:
    if is_column(name):
        raise _needs_spark(argument)
    return find(argument, name)


def _needs_spark(argument: str) -> NeedsSparkError:
    return NeedsSparkError(
        f"{argument} is a Spark Column, which needs a Spark DataFrame; without Spark, work out its "
        "values first, and give a column's name, or a dict of groups"
    )


def _weights(find: Finder, name: Any) -> Floats:
    values = _find(find, "weight", name)
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    if not any(is_kind(values.type) for is_kind in tests):
        raise faults.not_a_number("weight", name, str(values.type))
    values = values.cast(pa.float64(), safe=False)
    weights = keys.numbers(keys.contiguous(values))
    if values.null_count:
        raise faults.bad_weight("weight", name, "null")
    for bad in weights[~np.isfinite(weights) | (weights < 0)][:1]:
        raise faults.bad_weight("weight", name, float(bad))
    return weights
