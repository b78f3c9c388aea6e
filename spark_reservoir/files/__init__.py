"""Local files: which ones a path names, and how Spark is shown each of them once."""
