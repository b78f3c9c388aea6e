"""DataFrames: give each row a random key, and keep each group's quota of smallest keys.

Every design is that one definition with other keys and quotas. From the top down:

    sampling, splitting, parquet     the public functions
    replacement, clusters            designs that reduce to a selection
    selection                        picks a plan; every plan returns the definition's rows
    ranking, thresholds, cutoffs     the plans' steps
    quotas, census, population       how many rows, of how many, with which keys
    lineage, pinning, columns, ...   what Spark needs for the above to hold

Rows stay in the JVM, except where sample_parquet has Arrow read them.
"""
