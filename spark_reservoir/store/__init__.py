"""A sample kept on disk with its keys, so that new rows can compete with it for a place."""
