"""Times one query of DuckDB on a CSV file, without Python's start.

Arguments: the file, the query to time, and a query whose rows are printed for checking. Both read `exported`.
"""

import json
import statistics
import sys
import time

import duckdb

path, timed, checked = sys.argv[1:]
database = duckdb.connect()
database.execute("SET TimeZone = 'UTC'")
database.read_csv(path).create_view("exported")


def seconds():
    started = time.perf_counter()
    database.execute(timed).fetchall()
    return time.perf_counter() - started


print(json.dumps({"seconds": statistics.median(seconds() for _ in range(3)), "rows": database.execute(checked).fetchall()}))
