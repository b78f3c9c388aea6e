"""The command on Spark: its actions, readers and writers."""
