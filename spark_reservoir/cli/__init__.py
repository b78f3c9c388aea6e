"""The `spark-reservoir` command: arguments in, files out."""

from spark_reservoir.cli.commands import command


def main() -> None:
    command(prog_name="spark-reservoir")
