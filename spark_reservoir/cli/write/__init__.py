"""The command's outputs: files that appear whole or not at all, and standard output."""
