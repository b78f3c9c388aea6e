"""Sends this package's code along with a task, so executors need not have it installed."""

import pickle
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

from pyspark import cloudpickle
from pyspark.cloudpickle.cloudpickle import list_registry_pickle_by_value

Function = TypeVar("Function", bound=Callable[..., Any])

# cloudpickle's registry of modules to send by value is global.
_registry_lock = threading.Lock()


def shipped(function: Function) -> Function:
    """Wrap a function of ours so that it, and all of ours that it calls, is pickled by value.

    It must return builtin types only. The caller's own functions are passed to it as arguments,
    so Spark pickles those, and their broadcasts and accumulators, as usual.
    """
    package = sys.modules[__name__.partition(".")[0]]
    with _registry_lock:
        ours_to_undo = package.__name__ not in list_registry_pickle_by_value()
        cloudpickle.register_pickle_by_value(package)
        try:
            code = cloudpickle.dumps(function)
        finally:
            if ours_to_undo:
                cloudpickle.unregister_pickle_by_value(package)
    loaded: list[Callable[..., Any]] = []

    def call(*arguments: Any) -> Any:
        if not loaded:
            loaded.append(pickle.loads(code))
        return loaded[0](*arguments)

    return cast(Function, call)
