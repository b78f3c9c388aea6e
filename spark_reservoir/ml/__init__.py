"""Feature subsets as Spark's random forest draws them, and pipeline stages that sample.

The functions need no JVM. The stages import `pyspark.ml` on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spark_reservoir.ml.subsets import (
    feature_subset,
    feature_subsets,
    spark_reservoir_sample,
    subset_size,
)

if TYPE_CHECKING:
    from spark_reservoir.ml.fit_on_sample import FitOnSample
    from spark_reservoir.ml.subset_stages import FeatureSubsetModel, FeatureSubsetSampler

__all__ = [
    "FeatureSubsetModel",
    "FeatureSubsetSampler",
    "FitOnSample",
    "feature_subset",
    "feature_subsets",
    "spark_reservoir_sample",
    "subset_size",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "fit_on_sample" if name == "FitOnSample" else "subset_stages"
    return getattr(import_module(f"{__name__}.{module}"), name)
