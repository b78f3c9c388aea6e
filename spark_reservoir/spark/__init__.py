"""What Spark needs for a sample to be right: sessions, paths, SQL text, plans, pins and lookups."""
