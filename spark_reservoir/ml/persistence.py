"""Saving and loading stages: Spark's own layout, with a format number and nested estimators."""

import json
import os
from collections.abc import Mapping
from typing import Any

from pyspark.ml.param import Params
from pyspark.ml.util import DefaultParamsReader, DefaultParamsWriter, MLReader, MLWriter

from spark_reservoir.spark.paths import delete_path
from spark_reservoir.spark.session import SPARK_4

FORMAT = 1
_FORMAT_KEY = "sparkReservoirFormat"
_NESTED, _MEMBERS = "estimator", "models"


class StageWriter(MLWriter):
    def __init__(self, stage: Params) -> None:
        super().__init__()
        self._stage = stage
        # Whatever cannot be saved must fail here, before an overwrite deletes anything.
        values = {param.name: value for param, value in stage._paramMap.items()}
        members = getattr(stage, _MEMBERS, [])
        nested = {f"{_MEMBERS}/{index}": model for index, model in enumerate(members)}
        nested |= {_NESTED: values.pop(_NESTED)} if _NESTED in values else {}
        self._nested = {folder: inner.write() for folder, inner in nested.items()}
        self._extra = {_FORMAT_KEY: FORMAT, "hasEstimator": _NESTED in nested}
        self._extra |= {_MEMBERS: len(members)} if members else {}
        self._values = {name: _encode(value) for name, value in values.items()}
        try:
            json.dumps(self._values)
        except TypeError as error:
            raise TypeError(
                f"{stage} cannot be saved: {error}; use only text and numbers in its params"
            ) from None

    def saveImpl(self, path: str) -> None:
        context = _context(self)
        DefaultParamsWriter.saveMetadata(self._stage, path, context, self._extra, self._values)
        for folder, writer in self._nested.items():
            writer.session(self.sparkSession).save(os.path.join(path, folder))

    def _handleOverwrite(self, path: str) -> None:
        delete_path(self.sparkSession, path)


class StageReader(MLReader[Any]):
    def __init__(self, kind: type[Params]) -> None:
        super().__init__()
        self._kind = kind

    def load(self, path: str) -> Any:
        metadata = DefaultParamsReader.loadMetadata(path, _context(self))
        found = metadata["class"].rpartition(".")[2]
        if found != self._kind.__name__:
            raise ValueError(
                f"{path} holds a {found}, not a {self._kind.__name__}; use {found}.load"
            )
        if metadata[_FORMAT_KEY] > FORMAT:
            raise ValueError(
                f"{path} is in format {metadata[_FORMAT_KEY]}, and this release reads up to "
                f"{FORMAT}; upgrade spark-reservoir"
            )
        metadata["paramMap"] = {name: _decode(v) for name, v in metadata["paramMap"].items()}
        stage: Any = self._kind()._resetUid(metadata["uid"])
        DefaultParamsReader.getAndSetParams(stage, metadata)
        if metadata["hasEstimator"]:
            stage._set(estimator=self._load_nested(path, _NESTED))
        for index in range(metadata.get(_MEMBERS, 0)):
            stage.models.append(self._load_nested(path, f"{_MEMBERS}/{index}"))
        return stage

    def _load_nested(self, path: str, folder: str) -> Any:
        return DefaultParamsReader.loadParamsInstance(os.path.join(path, folder), _context(self))


def _context(owner: MLWriter | MLReader[Any]) -> Any:
    return owner.sparkSession if SPARK_4 else owner.sc


def _encode(value: Any) -> Any:
    """JSON would turn the keys of a `{group: rows}` dict into text."""
    return {"pairs": list(value.items())} if isinstance(value, Mapping) else value


def _decode(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {tuple(key) if isinstance(key, list) else key: size for key, size in value["pairs"]}
