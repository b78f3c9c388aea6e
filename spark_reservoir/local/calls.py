"""Runs a design on a pandas frame or an Arrow table. `dataframe/calls.py` is its twin for Spark."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_reservoir.core.checks import check_new_name
from spark_reservoir.core.designs.allocation import Listed, Parts
from spark_reservoir.core.designs.design import Clusters, Design
from spark_reservoir.core.designs.record import Record
from spark_reservoir.local import frames, samples, splits
from spark_reservoir.local.population import NeedsSparkError, Population


def draw(df: Any, design: Design, seed: int, lazy: bool) -> Any:
    population = _population(df, design, lazy)
    chosen = samples.draw(population, seed)
    return frames.taken(df, chosen.rows, chosen.added, record_of(population, chosen, seed))


def split(df: Any, design: Design, seed: int, lazy: bool) -> list[Any]:
    assert isinstance(design.quota, Parts)
    parts = splits.parts(_population(df, design, lazy), seed)
    order = np.argsort(parts, kind="stable")
    ends = parts[order].searchsorted(range(1, len(design.quota.shares)))
    return [frames.taken(df, rows, {}) for rows in np.split(order, ends)]


def number(df: Any, design: Design, seed: int, lazy: bool, column: str) -> Any:
    check_new_name("output_col", column, frames.labels(df))
    parts = splits.parts(_population(df, design, lazy), seed)
    return frames.taken(df, None, {column: parts.astype(np.int32)})


def shuffle(df: Any, design: Design, seed: int) -> Any:
    return frames.taken(df, splits.shuffled(_population(df, design, False), seed), {})


def record_of(population: Population, chosen: samples.Chosen, seed: int) -> Record:
    design = population.design
    cluster = population.id.names if isinstance(design.unit, Clusters) else []
    return Record.of(design, population.by.names, cluster, len(chosen.rows), seed)


def _population(df: Any, design: Design, lazy: bool) -> Population:
    if lazy:
        raise NeedsSparkError(
            "lazy needs a Spark DataFrame, as other rows are drawn at once; drop it"
        )
    if design.purpose in ("pps", "budget"):
        raise NeedsSparkError(
            f"sample_{design.purpose} needs a Spark DataFrame; make one with spark.createDataFrame"
        )
    for argument, name in design.added_columns.items():
        check_new_name(argument, name, frames.labels(df))
    if isinstance(listed := design.quota, Listed) and not isinstance(df, pa.Table):
        amounts = {_nan_as_null(key): amount for key, amount in listed.amounts.items()}
        design = replace(design, quota=replace(listed, amounts=amounts))
    return Population.of(design, len(df), partial(frames.find, df))


def _nan_as_null(key: Any) -> Any:
    """In pandas, NaN is a missing value."""
    if isinstance(key, tuple):
        return tuple(map(_nan_as_null, key))
    return None if isinstance(key, float) and np.isnan(key) else key
