"""The command as a process: its Spark, its signals, its progress and its exit code."""
