"""The command without Spark. What only Spark can do raises `NeedsSparkError` before any output."""
