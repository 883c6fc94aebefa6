"""Compares two CSV files on a key with datacompy on Polars, and prints the counts and the seconds it took."""

import json
import sys
import time

import datacompy
import polars

ours, theirs, key = sys.argv[1:]
started = time.perf_counter()
frames = [polars.read_csv(path, infer_schema=False) for path in (ours, theirs)]
comparison = datacompy.PolarsCompare(*frames, join_columns=key)
counts = {
    "missing": len(comparison.df1_unq_rows),
    "extra": len(comparison.df2_unq_rows),
    "different": len(comparison.intersect_rows) - comparison.count_matching_rows(),
}
print(json.dumps({"counts": counts, "seconds": time.perf_counter() - started}))
