"""The spark-reservoir command as a file for spark-submit, which wants a name that ends in .py."""

from spark_reservoir.cli import main

main()
