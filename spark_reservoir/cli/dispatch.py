"""Checks a command's paths, and then runs it without Spark if it can."""

from dataclasses import replace
from typing import Any

from spark_reservoir.cli import designs
from spark_reservoir.cli.local import actions as local
from spark_reservoir.cli.options import Reading, Writing
from spark_reservoir.cli.process.runtime import Runtime
from spark_reservoir.cli.read.inputs import Input
from spark_reservoir.cli.read.pipes import Pipe
from spark_reservoir.cli.write.outputs import Output
from spark_reservoir.core.seeds import resolve_seed
from spark_reservoir.local.population import NeedsSparkError


def run(
    action: str, runtime: Runtime, reading: Reading | None, writing: Writing | None, given: Any
) -> str:
    """Return the line to leave on standard error."""
    places: dict[str, Any] = {}
    options, pipe = designs.given(given), None
    if reading:
        if "-" in reading.inputs:
            if len(reading.inputs) > 1:
                raise ValueError("- cannot be combined with other inputs; pipe them all, or none")
            pipe = Pipe(runtime.scratch)
            if reading.format is None and pipe.seems_json:
                raise ValueError("standard input starts as JSON does; use --format jsonl, or csv")
            reading = replace(reading, inputs=(str(pipe.path),), format=reading.format or "csv")
        places["source"] = Input(runtime, reading, pipe)
    if writing:
        places["output"] = Output(runtime, writing, places.get("source") or options["path"])
    elif reading:
        places["source"].check_options(writes_csv=False)
    seeded = ""
    if action in local.ACTIONS:
        options["seed"] = resolve_seed(options.get("seed"))
        seeded = f", seed {options['seed']}"
        if runtime.tries_without_spark:
            try:
                written, remark = local.ACTIONS[action](**places, **options)
                return f"{written}{seeded}{remark}"
            except NeedsSparkError as error:
                if runtime.launch.engine == "local":
                    raise ValueError(f"{error}; drop --engine") from None
    if pipe:
        pipe.save()
    from spark_reservoir.cli.spark import actions

    written, remark = getattr(actions, action)(runtime, **places, **options)
    return f"{written}{seeded}{remark}"
