"""What each command does. Each returns the line that it leaves on standard error."""

import csv
import warnings
from typing import Any

from pyspark.sql.types import StringType

from spark_reservoir import sampling, splitting
from spark_reservoir.cli.options import Reading, Writing
from spark_reservoir.cli.process.runtime import Runtime
from spark_reservoir.cli.read.inputs import Input
from spark_reservoir.cli.read.typed_columns import typed_column
from spark_reservoir.cli.write.outputs import Output
from spark_reservoir.core.design import Design
from spark_reservoir.core.seeds import resolve_seed
from spark_reservoir.files.listing import local_path
from spark_reservoir.parquet_sampling import sample_parquet
from spark_reservoir.spark.columns import find_field
from spark_reservoir.spark.paths import delete_path, escaped, list_files
from spark_reservoir.store.listing import version_folder
from spark_reservoir.store.sample_store import SampleStore

# A store needs its weights and times typed. Text columns keep their text, beside a typed twin.
_TWIN = "_typed_"


def sample(
    runtime: Runtime, reading: Reading, writing: Writing, balance: Any, **design: Any
) -> str:
    source = Input(runtime, reading)
    output = Output(runtime, writing, source)
    seed = resolve_seed(design.pop("seed"))
    design = _given(design)
    plain = design.keys() == {"n", "allocation"} and design["allocation"] == "each"
    if plain and isinstance(design["n"], int) and source.format == "parquet" and not source.options:
        runtime.progress.say("Sampling")
        drawn = sample_parquet(runtime.spark, source.patterns, design["n"], seed=seed)
        return f"{output.write([drawn])}, seed {seed}"

    df = source.read(output.formats == ["jsonl"])
    runtime.progress.say("Sampling")
    if "weight" in design:
        design["weight"] = typed_column(df, "weight", design["weight"])
    asked = {}
    for size in ("n", "fraction"):
        if isinstance(listed := design.get(size), dict) and "by" in design:
            by = [find_field(df, "by", name) for name in design["by"]]
            design["by"] = [field.column.cast("string").alias(field.name) for field in by]
            design[size] = {_group(text, len(by)): value for text, value in listed.items()}
            asked = {_group(text, len(by)): text for text, value in listed.items() if value}
    with warnings.catch_warnings():
        if asked:  # the summary names the same groups, as they were typed
            warnings.filterwarnings("ignore", category=UserWarning)
        lazy = design.pop("lazy", False)
        drawn = sampling.draw(df, Design.sample(ratio=balance, **design), seed, lazy)
    summary = f"{output.write([drawn])}, seed {seed}"
    if asked:  # a misspelt group would otherwise go unseen
        found = set(map(tuple, drawn.select(*design["by"]).distinct().collect()))
        if missing := [repr(text) for group, text in asked.items() if group not in found]:
            summary += f"; no rows for {', '.join(missing)}"
    return summary


def split(runtime: Runtime, reading: Reading, writing: Writing, **design: Any) -> str:
    source = Input(runtime, reading)
    output = Output(runtime, writing, source)
    design["seed"] = resolve_seed(design["seed"])
    df = source.read(set(output.formats) == {"jsonl"})
    runtime.progress.say("Splitting")
    return f"{output.write(splitting.split(df, **_given(design)))}, seed {design['seed']}"


def folds(runtime: Runtime, reading: Reading, writing: Writing, **design: Any) -> str:
    source = Input(runtime, reading)
    output = Output(runtime, writing, source)
    design["seed"] = resolve_seed(design["seed"])
    df = source.read(output.formats == ["jsonl"])
    runtime.progress.say("Assigning folds")
    return f"{output.write([splitting.assign_folds(df, **_given(design))])}, seed {design['seed']}"


def update(runtime: Runtime, reading: Reading, path: str, batch_id: str, **settings: Any) -> str:
    source = Input(runtime, reading)
    source.check_options(writes_csv=False)
    df, settings = source.read(), _given(settings)
    path = _absolute(runtime, path)
    store = None if "n" in settings else SampleStore.open(runtime.spark, path)
    for name in settings.get("by", []):
        find_field(df, "by", name)  # before a store is created with a misspelt setting
    for setting in ("weight", "time_col"):
        name = getattr(store.settings, setting) if store else settings.get(setting)
        if name is None:
            continue
        name = name.removeprefix(_TWIN)
        if isinstance(find_field(df, setting, name).type, StringType):
            df = df.withColumn(_TWIN + name, typed_column(df, setting.replace("_", "-"), name))
            settings[setting] = _TWIN + name
    is_new = not list_files(runtime.spark, escaped(path))
    store = store or SampleStore(runtime.spark, path, **settings)
    runtime.progress.say("Updating")
    try:
        applied = store.update(df, batch_id)
    except Exception:
        if is_new:  # or its settings, which may be the mistake, would bind the next try
            delete_path(runtime.spark, f"{path}/{version_folder(0)}")
        raise
    outcome = "applied" if applied else "was applied before, so nothing changed"
    return f"batch {batch_id!r} {outcome}; {store.count:,} rows offered so far, seed {store.seed}"


def show(runtime: Runtime, writing: Writing, path: str) -> str:
    output = Output(runtime, writing, path)
    store = SampleStore.open(runtime.spark, _absolute(runtime, path))
    rows, settings = store.sample(), store.settings
    if not rows.columns:
        raise ValueError(f"the store at {path} has had no batch yet; run store update")
    twins = [
        name for name in (settings.weight, settings.time_col) if name and name.startswith(_TWIN)
    ]
    written = output.write([rows.drop(*twins)])
    shown = str(settings).replace(_TWIN, "")
    return f"{written} of {store.count:,} offered, {shown}, seed {store.seed}"


def _absolute(runtime: Runtime, path: str) -> str:
    local = local_path(runtime.spark, path)
    return path if local is None else f"file:{local.resolve()}"


def _given(arguments: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in arguments.items()
        if value is not None and value is not False and value != ()
    }


def _group(text: str, columns: int) -> tuple[str | None, ...]:
    """Values for several columns are written as a line of CSV. An empty one stands for null."""
    return tuple(value or None for value in ([text] if columns == 1 else next(csv.reader([text]))))
