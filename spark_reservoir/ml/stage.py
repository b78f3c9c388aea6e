"""What all stages share: params given by keyword, persistence and a seed."""

from collections.abc import Callable
from typing import Any, TypeVar

from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.util import MLReadable, MLReader, MLWritable, MLWriter

from spark_reservoir.core.seeds import resolve_seed
from spark_reservoir.ml.persistence import StageReader, StageWriter

S = TypeVar("S", bound="Stage")


def param(name: str, doc: str, converter: Any = TypeConverters.identity) -> "Param[Any]":
    return Param(Params._dummy(), name, doc, converter)


def value_of(stage: Params, name: str) -> Any:
    """A param's value, or None if it has none or the stage has no such param."""
    return stage.getOrDefault(name) if stage.hasParam(name) and stage.isDefined(name) else None


def accessors(name: str) -> tuple[Callable[[Any], Any], Callable[[S, Any], S]]:
    """A param's getter and setter, as Spark's stages have them."""

    def getter(stage: Any) -> Any:
        return value_of(stage, name)

    def setter(stage: S, value: Any) -> S:
        return stage.setParams(**{name: value})

    getter.__doc__, setter.__doc__ = f"The value of `{name}`.", f"Set `{name}`. None clears it."
    return getter, setter


class Stage(Params, MLReadable[Any], MLWritable):
    def write(self) -> MLWriter:
        """Return a writer, which can also overwrite."""
        return StageWriter(self)

    @classmethod
    def read(cls) -> MLReader[Any]:
        return StageReader(cls)

    def setParams(self: S, **params: Any) -> S:
        """Set params by name. None clears one, except that `seed=None` draws a fresh seed."""
        for name, value in params.items():
            if not self.hasParam(name):
                known = ", ".join(param.name for param in self.params)
                raise TypeError(f"{type(self).__name__} has no param {name!r}; use one of: {known}")
            if name == "seed":
                value = resolve_seed(value)
            if value is None:
                self.clear(self.getParam(name))
            else:
                self._set(**{name: value})
        return self


class SeededStage(Stage):
    # HasSeed's default comes from hash(), which differs from one process to the next.
    seed = param("seed", "random seed; None draws a fresh one when set", resolve_seed)

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(seed=0)

    def getSeed(self) -> int:
        return int(self.getOrDefault(self.seed))

    def setSeed(self: S, value: int | None) -> S:
        return self.setParams(seed=value)
