"""Runs one JSON job per input line on a local Spark, over the job's rows as the view `ad rows`. Prints one result per line."""

import json
import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql.types import DoubleType, LongType, StringType, StructField, StructType

spark = (
    SparkSession.builder.master("local[2]")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.ui.enabled", "false")
    .config("spark.ui.showConsoleProgress", "false")
    .config("spark.sql.shuffle.partitions", "4")
    .config("spark.sql.warehouse.dir", str(Path.cwd() / "warehouse"))
    .getOrCreate()
)
spark.sparkContext.setLogLevel("ERROR")


def load_records(records):
    kinds = {name: str if isinstance(value, str) else int if name == "fold" else float for name, value in records[0].items()}
    types = {str: StringType(), int: LongType(), float: DoubleType()}
    schema = StructType([StructField(name, types[kind]) for name, kind in kinds.items()])
    rows = [[None if row[name] is None else kind(row[name]) for name, kind in kinds.items()] for row in records]
    spark.createDataFrame(rows, schema).repartition(4).createOrReplaceTempView("`ad rows`")


def run_job(job):
    if "records" in job:
        load_records(job["records"])
    start = time.perf_counter()
    rows = [row.asDict() for row in spark.sql(job["sql"]).collect()]
    return {"rows": rows, "seconds": time.perf_counter() - start}


try:
    for line in sys.stdin:
        print("result:", json.dumps(run_job(json.loads(line))), flush=True)
finally:
    spark.stop()
