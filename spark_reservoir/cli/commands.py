"""The commands and their help. Each hands its arguments to the action of the same name."""

from typing import Any

import click

from spark_reservoir import __version__
from spark_reservoir.cli import combinations, options
from spark_reservoir.cli.process.failures import explained, plain_warnings
from spark_reservoir.cli.process.signals import quiet_exits


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__)
def command() -> None:
    """Exact, unbiased samples of files and tables.

    An INPUT is a CSV, TSV, JSON Lines, Parquet or ORC file, a folder or a quoted pattern, or - for
    standard input. Most jobs on local files need no Java. For the others, the command starts its
    own local Spark, or uses spark-submit's.
    """


@command.command()
@click.option(
    "-n",
    "n",
    multiple=True,
    metavar="[GROUP=]ROWS",
    callback=options.sizes(options.count),
    help="Rows to draw; with --by, rows per group. Repeat as GROUP=ROWS to list the groups.",
)
@click.option(
    "--fraction",
    multiple=True,
    metavar="[GROUP=]SHARE",
    callback=options.sizes(options.number),
    help="In place of -n, exactly this share of the rows.",
)
@click.option(
    "--balance",
    type=options.number,
    metavar="RATIO",
    help="In place of -n, cut each group to RATIO times the smallest.",
)
@click.option(
    "--budget",
    multiple=True,
    metavar="[GROUP=]AMOUNT",
    callback=options.sizes(options.number),
    help="In place of -n, take rows until their --cost would pass this.",
)
@click.option("--cost", metavar="COL", help="What each row costs, for --budget.")
@options.design
@click.option(
    "--allocation",
    type=click.Choice(["each", "proportional", "equal"]),
    default="each",
    help="With proportional or equal, -n is a total for the groups to share.",
)
@click.option("--min-per-group", type=options.count, metavar="ROWS", help="Bound each share.")
@click.option("--max-per-group", type=options.count, metavar="ROWS", help="Bound each share.")
@options.weight
@click.option("--pps", metavar="COL", help="Make each row's chance proportional to this column.")
@click.option("--replace", is_flag=True, help="Draw with replacement.")
@click.option("--oversample", is_flag=True, help="Fill large quotas by repeating rows evenly.")
@click.option("--draw-col", metavar="NAME", help="With --replace, add the number of each draw.")
@click.option("--inclusion-col", metavar="NAME", help="Add each row's chance of being drawn.")
@click.option("--lazy", is_flag=True, help="Keep no copy of the sample in Spark.")
@options.writing
@options.reading
@options.engine
@options.launch
def sample(**arguments: Any) -> None:
    """Draw exactly n rows.

    \b
      spark-reservoir sample flights.csv -n 1000 -o review.xlsx
      spark-reservoir sample events/ -n 50 --by country --seed 1
    """
    combinations.check_sample(arguments)
    if arguments["allocation"] == "each":
        del arguments["allocation"]
    _run("sample", arguments, outputs=1)


@command.command()
@click.option(
    "--shares",
    required=True,
    metavar="A,B,...",
    callback=options.shares,
    help="The parts' relative sizes. Give one -o for each.",
)
@options.design
@options.parts
@options.writing
@options.reading
@options.engine
@options.launch
def split(**arguments: Any) -> None:
    """Split the rows into parts of exact sizes.

    \b
      spark-reservoir split flights.csv --shares 0.8,0.2 -o train.parquet -o test.parquet
    """
    parts, outputs = len(arguments["shares"]), len(arguments["output"])
    if parts != outputs:
        raise click.UsageError(f"--shares has {parts} parts; give one -o for each, not {outputs}")
    combinations.check_parts(arguments)
    _run("split", arguments, outputs=parts)


@command.command()
@click.option("-k", "folds", type=click.IntRange(2), required=True, help="The number of folds.")
@click.option("--output-col", metavar="NAME", default="fold", help="The new column. Default: fold.")
@options.design
@options.parts
@options.writing
@options.reading
@options.engine
@options.launch
def folds(**arguments: Any) -> None:
    """Number the rows into k equal folds."""
    combinations.check_parts(arguments)
    _run("folds", arguments, outputs=1)


@command.command()
@options.columns("--id", "Order rows by this unique id's random key, whatever their order.")
@options.seed
@options.writing
@options.reading
@options.engine
@options.launch
def shuffle(**arguments: Any) -> None:
    """Write all rows in a random order."""
    _run("shuffle", arguments, outputs=1)


@command.command()
@options.columns("--total", "Estimate this column's total.")
@options.columns("--mean", "Estimate this column's mean.")
@click.option("--ratio", nargs=2, metavar="COL COL", help="Estimate one total divided by another.")
@options.columns("--by", "Estimate for each value of this column.")
@click.option(
    "--confidence", type=options.number, metavar="SHARE", help="Of the intervals. Default: 0.95."
)
@click.option("--inclusion-col", metavar="COL", help="Each row's chance of having been drawn.")
@options.columns("--strata", "The sample was drawn for each value of this column.")
@options.columns("--cluster", "The sample was drawn by whole values of this column.")
@options.writing
@options.reading
@options.launch
def estimate(**arguments: Any) -> None:
    """Estimate totals and means from a sample, with their errors.

    A sample that was saved as Parquet with --inclusion-col records how it was drawn. For any other,
    say so with --inclusion-col, --strata and --cluster.

    \b
      spark-reservoir estimate sample.parquet --mean distance --by origin
    """
    if not (arguments["total"] or arguments["mean"] or arguments["ratio"]):
        raise click.UsageError("give --total, --mean or --ratio")
    _run("estimate", arguments, outputs=1)


@command.group()
def store() -> None:
    """Keep a sample of data that grows."""


@store.command()
@click.argument("path", metavar="STORE")
@click.option("--batch-id", required=True, help="A name for these rows. A repeat changes nothing.")
@click.option("-n", "n", type=options.count, metavar="ROWS", help="Rows to keep, for a new store.")
@options.columns("--by", "Keep -n rows for each value of this column.")
@options.weight
@options.columns("--id", "Let a later row replace an earlier one with this id.")
@click.option("--time-col", metavar="COL", help="Each row's time, for --half-life or --id.")
@click.option(
    "--half-life",
    metavar="TIME",
    callback=options.duration,
    help="Halve a row's weight each time this much passes, such as 12h or 7d.",
)
@options.seed
@options.reading
@options.launch
def update(**arguments: Any) -> None:
    """Offer new rows to a store. With -n, create it if need be.

    \b
      spark-reservoir store update sample/ monday.csv --batch-id monday -n 1000
    """
    settings = [arguments[name] for name in ("by", "weight", "id", "time_col", "half_life", "seed")]
    if arguments["n"] is None and any(value not in (None, ()) for value in settings):
        raise click.UsageError("give -n with the other settings, or none to use the store's own")
    _run("update", arguments)


@store.command()
@click.argument("path", metavar="STORE")
@options.writing
@options.launch
def show(**arguments: Any) -> None:
    """Write out a store's sample."""
    _run("show", arguments, outputs=1)


@store.command()
@click.argument("path", metavar="STORE")
@click.argument("condition")
@options.launch
def delete(**arguments: Any) -> None:
    """Erase the rows for which an SQL condition is true, from every file of a store.

    \b
      spark-reservoir store delete sample/ "customer = 'C-1042'"
    """
    _run("delete", arguments)


def _run(action: str, arguments: dict[str, Any], outputs: int = 0) -> None:
    if len(arguments.get("output", ())) > outputs:
        raise click.UsageError("give -o once")
    arguments.setdefault("engine", "spark")
    launch = options.take(options.Launch, arguments)
    if launch.engine == "local" and launch.conf:
        raise click.UsageError("--conf needs Spark; leave it out, or drop --engine")
    reading = options.take(options.Reading, arguments) if "inputs" in arguments else None
    writing = options.take(options.Writing, arguments) if "output" in arguments else None
    with quiet_exits(), explained(launch.verbose), plain_warnings():
        from spark_reservoir.cli import dispatch
        from spark_reservoir.cli.process.runtime import running

        catalog = reading is not None and reading.format == "table"
        with running(launch, catalog) as runtime, explained(launch.verbose):
            summary = dispatch.run(action, runtime, reading, writing, arguments)
    click.echo(summary, err=True)
