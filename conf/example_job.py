"""Split the flights 80/20 within each carrier, and draw ten of each carrier for review.

spark-submit --properties-file conf/spark.properties conf/example_job.py flights.csv OUTPUT
"""

import sys

from pyspark.sql import SparkSession

import spark_reservoir as sr

source, output = sys.argv[1:]
spark = SparkSession.builder.getOrCreate()
flights = spark.read.csv(source, header=True, nullValue="NA")

# With an id, a rerun on any cluster gives the same rows.
flight = ["time_hour", "carrier", "flight", "origin"]
train, test = sr.split(flights, [0.8, 0.2], by="carrier", id=flight, seed=1)
review = sr.sample(train, 10, by="carrier", id=flight, seed=1)

results = {"train": train, "test": test, "review": review}
for name, rows in results.items():
    rows.write.parquet(f"{output}/{name}")
print(", ".join(f"{name}: {rows.count()}" for name, rows in results.items()))
spark.stop()
