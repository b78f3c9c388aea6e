"""What each command does without Spark. Each returns what it wrote, and a remark.

A fixed quota is kept in one pass. Other designs read the key columns, and then the chosen rows.
"""

import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc

from spark_reservoir.cli import designs
from spark_reservoir.cli.local import rendering, writing
from spark_reservoir.cli.local.sources import Source, open_source
from spark_reservoir.cli.read.inputs import Input
from spark_reservoir.cli.write.outputs import Output
from spark_reservoir.core.batches import from_numbers
from spark_reservoir.core.checks import check_new_name
from spark_reservoir.core.designs.design import Design
from spark_reservoir.local import frames, samples, splits, streaming
from spark_reservoir.local.calls import record_of
from spark_reservoir.local.population import Finder, NeedsSparkError, Population

# Past this, Spark takes over, as it can spill to disk. Besides its keys, a row costs the
# definition's arrays.
MEMORY_BYTES = psutil.virtual_memory().total // 4
_ROW_BYTES = 100


def sample(source: Input, output: Output, seed: int, **options: Any) -> tuple[str, str]:
    for flag in {"lazy", "pps", "budget"} & options.keys():
        raise NeedsSparkError(f"--{flag} needs Spark")
    is_plain, asked = designs.is_plain(options), designs.read_groups(options)
    design, names = designs.of_sample(options), _key_names(options)
    streams = streaming.can_stream(design)
    rows = open_source(source, output, names, once=streams and design.by_position)
    for argument, name in design.added_columns.items():
        check_new_name(argument, name, rows.schema.names)

    def finder(table: Any) -> Finder:
        return partial(_find, table, bool(asked))

    drawn = rows.uniform(options["n"], seed) if is_plain else None
    if drawn is None and streams:
        batches = rows.batches(keys_only=bool(names) and rows.can_skip)
        if found := streaming.draw(design, seed, _watched(batches), finder):
            drawn = rows.fetch(found[1]) if names and rows.can_skip else found[0]
    if drawn is not None:
        return writing.write(output, rows, [len(drawn)], [[drawn]]), ""

    population = _population(rows, design, bool(asked))
    with warnings.catch_warnings():
        if asked:  # the summary names the same groups, as they were typed
            warnings.filterwarnings("ignore", category=UserWarning)
        chosen = samples.draw(population, seed, MEMORY_BYTES / _ROW_BYTES)
    record = record_of(population, chosen, seed)

    def taken() -> Iterator[list[Any]]:
        done = 0
        for table in rows.take(chosen.rows):
            added = chosen.take(np.arange(done, done := done + len(table))).added
            yield [frames.taken(table, None, added, record)]

    remark = ""
    if asked:  # a misspelt group would otherwise go unseen
        groups = population.group_values.take(np.unique(population.groups[chosen.rows]))
        values = zip(*(array.to_pylist() for array in groups.arrays), strict=True)
        remark = designs.missing_groups(asked, values)
    return writing.write(output, rows, [len(chosen.rows)], taken()), remark


def split(
    source: Input, output: Output, seed: int, shares: list[Any], **options: Any
) -> tuple[str, str]:
    design, rows = Design.split(shares, **options), open_source(source, output, _key_names(options))
    parts = splits.parts(_population(rows, design), seed)
    tables = (
        [table.take(from_numbers(np.flatnonzero(own == i))) for i in range(len(shares))]
        for table, own in _beside(rows, parts)
    )
    counts = np.bincount(parts, minlength=len(shares)).tolist()
    return writing.write(output, rows, counts, tables), ""


def folds(
    source: Input, output: Output, seed: int, folds: int, output_col: str, **options: Any
) -> tuple[str, str]:
    design, rows = Design.folds(folds, **options), open_source(source, output, _key_names(options))
    check_new_name("output_col", output_col, rows.schema.names)
    parts = splits.parts(_population(rows, design), seed).astype(np.int32)
    tables = ([frames.taken(table, None, {output_col: own})] for table, own in _beside(rows, parts))
    return writing.write(output, rows, [len(parts)], tables), ""


def shuffle(source: Input, output: Output, seed: int, **options: Any) -> tuple[str, str]:
    design, rows = Design.shuffle(**options), open_source(source, output, _key_names(options))
    # One Arrow array holds 2 GiB of text.
    whole, size = _gathered(rows.batches(), min(MEMORY_BYTES, 2**31 - 1))
    whole = whole.combine_chunks()
    order = splits.shuffled(Population.of(design, size, partial(_find, whole, False)), seed)
    pieces = np.array_split(order, size // 2**16 + 1)
    tables = ([whole.take(from_numbers(piece))] for piece in pieces)
    return writing.write(output, rows, [size], tables), ""


ACTIONS: dict[str, Any] = {each.__name__: each for each in (sample, split, folds, shuffle)}


def _key_names(options: dict[str, Any]) -> list[tuple[str, str]]:
    """Each column that the design reads, after the option that names it."""
    listed = [(key, name) for key in ("by", "id", "cluster") for name in options.get(key, ())]
    return [*listed, ("weight", options["weight"])] if "weight" in options else listed


def _find(table: Any, groups_as_text: bool, argument: str, name: str) -> Any:
    values = frames.find(table, argument, name)
    if argument == "by" and groups_as_text:
        if not rendering.is_spelled_alike(values.type):
            raise NeedsSparkError(f"GROUP=SIZE for a {values.type} needs Spark")
        return rendering.text(values)
    if argument != "weight" or not rendering.is_text(values.type):
        return values
    is_number = pc.match_substring_regex(values, designs.NUMBER)
    for bad in values.filter(pc.or_kleene(pc.invert(is_number), pc.is_null(values)))[:1]:
        raise designs.not_typed(argument, name, bad.as_py())
    return pc.ascii_trim(values, " +").cast(pa.float64())


def _population(rows: Source, design: Design, groups_as_text: bool = False) -> Population:
    table, size = _gathered(rows.batches(keys_only=True), MEMORY_BYTES)
    return Population.of(design, size, partial(_find, table, groups_as_text))


def _gathered(batches: Iterable[Any], limit: int) -> tuple[Any, int]:
    tables, held = [], 0
    for table in batches:
        tables.append(table)
        if (held := held + table.nbytes + _ROW_BYTES * len(table)) > limit:
            raise _too_large()
    return pa.concat_tables(tables), sum(map(len, tables))


def _watched(batches: Iterable[Any]) -> Iterator[Any]:
    for table in batches:
        if pa.total_allocated_bytes() > MEMORY_BYTES:
            raise _too_large()
        yield table


def _too_large() -> NeedsSparkError:
    return NeedsSparkError("this input needs Spark, as the job would fill too much of the memory")


def _beside(rows: Source, values: Any) -> Iterator[tuple[Any, Any]]:
    """Each batch, with its rows' values."""
    done = 0
    for table in rows.batches():
        yield table, values[done : (done := done + len(table))]
