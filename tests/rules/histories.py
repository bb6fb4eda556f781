"""Small rule files and histories for the tests of the ``rules`` commands."""

import json

import numpy as np
import polars as pl

FIRST = 1_772_409_600
DOUBLED = "cpu > 2 * cpu offset 10m"
"""From a flat 20, a target of 60 takes a lead of exactly 10 samples, and 100 takes 20."""
Z_SCORE = "abs(cpu - avg_over_time(cpu[1h])) / stddev_over_time(cpu[1h]) > 3"


def rule_file(*rules, **group):
    """JSON is YAML too. A rule that is only text is an alert named Odd."""
    rules = [{"alert": "Odd", "expr": rule} if isinstance(rule, str) else rule for rule in rules]
    return json.dumps({"groups": [{"name": "g", **group, "rules": rules}]}, indent=1)


def table(count=120, step=60, **columns):
    return pl.DataFrame({"time": FIRST + step * np.arange(count), **(columns or {"cpu": 20.0})})


def reply(*series, count=120, **more):
    """A reply of Prometheus with each pair of labels and a flat value."""
    result = [
        {"metric": labels, "values": [[FIRST + 60 * at, str(value)] for at in range(count)]}
        for labels, value in series
    ]
    data = {"resultType": "matrix", "result": result}
    return json.dumps({"status": "success", "data": data, **more})
