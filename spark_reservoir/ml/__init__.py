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
    from spark_reservoir.ml.bagging import BaggingClassifier, BaggingRegressor
    from spark_reservoir.ml.bagging_models import BaggingClassificationModel, BaggingRegressionModel
    from spark_reservoir.ml.fit_on_sample import FitOnSample
    from spark_reservoir.ml.subset_stages import FeatureSubsetModel, FeatureSubsetSampler

__all__ = [
    "BaggingClassificationModel",
    "BaggingClassifier",
    "BaggingRegressionModel",
    "BaggingRegressor",
    "FeatureSubsetModel",
    "FeatureSubsetSampler",
    "FitOnSample",
    "feature_subset",
    "feature_subsets",
    "spark_reservoir_sample",
    "subset_size",
]

_MODULES = {
    **dict.fromkeys(["BaggingClassificationModel", "BaggingRegressionModel"], "bagging_models"),
    **dict.fromkeys(["BaggingClassifier", "BaggingRegressor"], "bagging"),
    **dict.fromkeys(["FeatureSubsetModel", "FeatureSubsetSampler"], "subset_stages"),
    "FitOnSample": "fit_on_sample",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
