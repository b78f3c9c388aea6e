"""Exact, unbiased sampling for PySpark.

Names load on first use, so the plain-Python samplers and `--help` never import PySpark.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spark_reservoir.core.batches import sample_batches
    from spark_reservoir.core.merge import merge_samples
    from spark_reservoir.core.reservoir import Reservoir, reservoir_sample_and_count
    from spark_reservoir.core.weighted import WeightedReservoir
    from spark_reservoir.estimating import estimate
    from spark_reservoir.parquet_sampling import sample_parquet
    from spark_reservoir.rdd import sample_partitions, sample_rdd, sample_rdd_by_key
    from spark_reservoir.sampling import balance, sample, sample_budget, sample_pps, shuffle
    from spark_reservoir.splitting import assign_folds, split
    from spark_reservoir.store.sample_store import SampleStore

__version__ = "0.1.0"

__all__ = [
    "Reservoir",
    "SampleStore",
    "WeightedReservoir",
    "assign_folds",
    "balance",
    "estimate",
    "merge_samples",
    "reservoir_sample_and_count",
    "sample",
    "sample_batches",
    "sample_budget",
    "sample_parquet",
    "sample_partitions",
    "sample_pps",
    "sample_rdd",
    "sample_rdd_by_key",
    "shuffle",
    "split",
]

_MODULES = {
    "Reservoir": "core.reservoir",
    "SampleStore": "store.sample_store",
    "WeightedReservoir": "core.weighted",
    "assign_folds": "splitting",
    "balance": "sampling",
    "estimate": "estimating",
    "merge_samples": "core.merge",
    "reservoir_sample_and_count": "core.reservoir",
    "sample": "sampling",
    "sample_batches": "core.batches",
    "sample_budget": "sampling",
    "sample_parquet": "parquet_sampling",
    "sample_partitions": "rdd",
    "sample_pps": "sampling",
    "sample_rdd": "rdd",
    "sample_rdd_by_key": "rdd",
    "shuffle": "sampling",
    "split": "splitting",
}


def __getattr__(name: str) -> Any:
    if name == "ml":
        return import_module(f"{__name__}.ml")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "ml", "__version__"]
