"""What each command does on Spark. Each returns what it did, and a remark."""

import warnings
from typing import Any

from pyspark.sql.types import StringType

from spark_reservoir import estimating, sampling, splitting
from spark_reservoir.cli import designs
from spark_reservoir.cli.process.runtime import Runtime
from spark_reservoir.cli.read.inputs import Input
from spark_reservoir.cli.spark.reading import read
from spark_reservoir.cli.spark.typed_columns import typed_column
from spark_reservoir.cli.spark.writing import write
from spark_reservoir.cli.write.outputs import Output
from spark_reservoir.files.listing import escaped
from spark_reservoir.parquet_sampling import sample_parquet
from spark_reservoir.spark.columns import find_field
from spark_reservoir.spark.paths import delete_path, list_files
from spark_reservoir.store.listing import version_folder
from spark_reservoir.store.sample_store import SampleStore

Said = tuple[str, str]

# A store needs its weights and times typed. Text columns keep their text, beside a typed twin.
_TWIN = "_typed_"


def sample(runtime: Runtime, source: Input, output: Output, seed: int, **design: Any) -> Said:
    lazy = design.pop("lazy", False)
    if designs.is_plain(design) and source.format == "parquet" and not source.options:
        runtime.progress.say("Sampling")
        drawn = sample_parquet(runtime.spark, source.patterns, design["n"], seed=seed)
        return write(output, [drawn]), ""

    df = read(source, output.keeps_lines)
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
    written = write(output, [drawn])
    if not asked:
        return written, ""
    # A misspelt group would otherwise go unseen.
    groups = drawn.select(*(field.column.cast("string") for field in by))
    return written, designs.missing_groups(asked, groups.distinct().collect())


def split(runtime: Runtime, source: Input, output: Output, **design: Any) -> Said:
    df = read(source, output.keeps_lines)
    runtime.progress.say("Splitting")
    return write(output, splitting.split(df, **design)), ""


def folds(runtime: Runtime, source: Input, output: Output, **design: Any) -> Said:
    df = read(source, output.keeps_lines)
    runtime.progress.say("Assigning folds")
    return write(output, [splitting.assign_folds(df, **design)]), ""


def shuffle(runtime: Runtime, source: Input, output: Output, **design: Any) -> Said:
    df = read(source, output.keeps_lines)
    runtime.progress.say("Shuffling")
    return write(output, [sampling.shuffle(df, **design)], keeps_order=True), ""


def estimate(runtime: Runtime, source: Input, output: Output, **asked: Any) -> Said:
    df = read(source)
    runtime.progress.say("Estimating")
    for option in {"total", "mean", "ratio"} & asked.keys():
        asked[option] = [typed_column(df, option, name, may_be_null=True) for name in asked[option]]
    if "inclusion_col" in asked:
        asked["inclusion_col"] = typed_column(df, "inclusion-col", asked["inclusion_col"])
    return write(output, [estimating.estimate(df, **asked)], keeps_order=True), ""


def update(runtime: Runtime, source: Input, path: str, batch_id: str, **settings: Any) -> Said:
    df = read(source)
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
            decays = store.settings.half_life_seconds if store else settings.get("half_life")
            option = setting.replace("_", "-")
            typed = typed_column(df, option, name, may_count=not decays)
            df = df.withColumn(_TWIN + name, typed)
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
    return (
        f"batch {batch_id!r} {outcome}",
        f"; {store.count:,} rows offered so far, seed {store.seed}",
    )


def delete(runtime: Runtime, path: str, condition: str) -> Said:
    store = SampleStore.open(runtime.spark, _absolute(runtime, path))
    runtime.progress.say("Deleting")
    return f"{store.delete(condition):,} of the held rows deleted", ""


def show(runtime: Runtime, output: Output, path: str) -> Said:
    store = SampleStore.open(runtime.spark, _absolute(runtime, path))
    rows, settings = store.sample(), store.settings
    if not rows.columns:
        raise ValueError(f"the store at {path} has had no batch yet; run store update")
    twins = [
        name for name in (settings.weight, settings.time_col) if name and name.startswith(_TWIN)
    ]
    written = write(output, [rows.drop(*twins)])
    shown = str(settings).replace(_TWIN, "")
    return written, f" of {store.count:,} offered, {shown}, seed {store.seed}"


def _absolute(runtime: Runtime, path: str) -> str:
    local = runtime.local_path(path)
    return path if local is None else f"file:{local.resolve()}"
