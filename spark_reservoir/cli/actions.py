"""What each command does. Each returns the line that it leaves on standard error."""

import warnings
from typing import Any

from pyspark.sql.types import StringType

from spark_reservoir import estimating, sampling, splitting
from spark_reservoir.cli import designs
from spark_reservoir.cli.options import Reading, Writing
from spark_reservoir.cli.process.runtime import Runtime
from spark_reservoir.cli.read.inputs import Input
from spark_reservoir.cli.read.typed_columns import typed_column
from spark_reservoir.cli.write.outputs import Output
from spark_reservoir.core.seeds import resolve_seed
from spark_reservoir.files.listing import local_path
from spark_reservoir.parquet_sampling import sample_parquet
from spark_reservoir.spark.columns import find_field
from spark_reservoir.spark.paths import delete_path, escaped, list_files
from spark_reservoir.store.listing import version_folder
from spark_reservoir.store.sample_store import SampleStore

# A store needs its weights and times typed. Text columns keep their text, beside a typed twin.
_TWIN = "_typed_"


def sample(runtime: Runtime, reading: Reading, writing: Writing, **design: Any) -> str:
    source = Input(runtime, reading)
    output = Output(runtime, writing, source)
    seed, lazy = resolve_seed(design.pop("seed")), design.pop("lazy")
    design = designs.given(design)
    if designs.is_plain(design) and source.format == "parquet" and not source.options:
        runtime.progress.say("Sampling")
        drawn = sample_parquet(runtime.spark, source.patterns, design["n"], seed=seed)
        return f"{output.write([drawn])}, seed {seed}"

    df = source.read(output.formats == ["jsonl"])
    runtime.progress.say("Sampling")
    for option in designs.NUMBERS & design.keys():
        design[option] = typed_column(df, option, design[option])
    if asked := designs.read_groups(design):
        by = [find_field(df, "by", name) for name in design["by"]]
        # A column's own name lets the sample's record name it too.
        design["by"] = [
            f.name if isinstance(f.type, StringType) else f.column.cast("string").alias(f.name)
            for f in by
        ]
    with warnings.catch_warnings():
        if asked:  # the summary names the same groups, as they were typed
            warnings.filterwarnings("ignore", category=UserWarning)
        drawn = sampling.draw(df, designs.of_sample(design), seed, lazy)
    summary = f"{output.write([drawn])}, seed {seed}"
    if asked:  # a misspelt group would otherwise go unseen
        groups = drawn.select(*(field.column.cast("string") for field in by))
        summary += designs.missing_groups(asked, groups.distinct().collect())
    return summary


def split(runtime: Runtime, reading: Reading, writing: Writing, **design: Any) -> str:
    source = Input(runtime, reading)
    output = Output(runtime, writing, source)
    design["seed"] = resolve_seed(design["seed"])
    df = source.read(set(output.formats) == {"jsonl"})
    runtime.progress.say("Splitting")
    return f"{output.write(splitting.split(df, **designs.given(design)))}, seed {design['seed']}"


def folds(runtime: Runtime, reading: Reading, writing: Writing, **design: Any) -> str:
    source = Input(runtime, reading)
    output = Output(runtime, writing, source)
    design["seed"] = resolve_seed(design["seed"])
    df = source.read(output.formats == ["jsonl"])
    runtime.progress.say("Assigning folds")
    written = output.write([splitting.assign_folds(df, **designs.given(design))])
    return f"{written}, seed {design['seed']}"


def shuffle(runtime: Runtime, reading: Reading, writing: Writing, **design: Any) -> str:
    source = Input(runtime, reading)
    output = Output(runtime, writing, source, keeps_order=True)
    design["seed"] = resolve_seed(design["seed"])
    df = source.read(output.formats == ["jsonl"])
    runtime.progress.say("Shuffling")
    return f"{output.write([sampling.shuffle(df, **designs.given(design))])}, seed {design['seed']}"


def estimate(runtime: Runtime, reading: Reading, writing: Writing, **asked: Any) -> str:
    source = Input(runtime, reading)
    output = Output(runtime, writing, source, keeps_order=True)
    df, asked = source.read(), designs.given(asked)
    runtime.progress.say("Estimating")
    for option in {"total", "mean", "ratio"} & asked.keys():
        asked[option] = [typed_column(df, option, name, may_be_null=True) for name in asked[option]]
    if "inclusion_col" in asked:
        asked["inclusion_col"] = typed_column(df, "inclusion-col", asked["inclusion_col"])
    return output.write([estimating.estimate(df, **asked)])


def update(runtime: Runtime, reading: Reading, path: str, batch_id: str, **settings: Any) -> str:
    source = Input(runtime, reading)
    source.check_options(writes_csv=False)
    df, settings = source.read(), designs.given(settings)
    path = _absolute(runtime, path)
    store = None if "n" in settings else SampleStore.open(runtime.spark, path)
    for setting in ("by", "id"):  # before a store is created with a misspelt one
        for name in settings.get(setting, []):
            find_field(df, setting, name)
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


def delete(runtime: Runtime, path: str, condition: str) -> str:
    store = SampleStore.open(runtime.spark, _absolute(runtime, path))
    runtime.progress.say("Deleting")
    return f"{store.delete(condition):,} of the held rows deleted"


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
