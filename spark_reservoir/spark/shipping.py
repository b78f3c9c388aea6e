"""Sends this package's code along with a task, so executors need not have it installed."""

import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar, cast

from pyspark import cloudpickle
from pyspark.cloudpickle.cloudpickle import list_registry_pickle_by_value

Function = TypeVar("Function", bound=Callable[..., Any])

# These are sent along too. Thrift works without its compiled part, which stays behind.
_LIBRARIES = ["thrift"]
# cloudpickle's registry of modules to send by value is global.
_registry_lock = threading.Lock()


def shipped(function: Function) -> Function:
    """Wrap a function of ours so that it, and all of ours that it calls, is pickled by value.

    It must return builtin types only. The caller's own functions are passed to it as arguments,
    so Spark pickles those, and their broadcasts and accumulators, as usual.
    """
    packages = {__name__.partition(".")[0], *_LIBRARIES} & sys.modules.keys()
    with _registry_lock, ExitStack() as undo:
        for name in packages - list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        code = cloudpickle.dumps(function)
    loaded: list[Callable[..., Any]] = []

    def call(*arguments: Any) -> Any:
        if not loaded:
            loaded.append(pickle.loads(code))
        return loaded[0](*arguments)

    return cast(Function, call)
