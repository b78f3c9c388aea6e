"""The command's inputs: files as people save them, turned into a DataFrame."""
