"""What refitted scales cost an audit: as the alternative, and as the audited detector.

Times are the CPU time of `audit` on Gaussian rows, without start-up.
"""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks.measuring import Row
from poisonbound import audit

NORMAL = np.random.default_rng(0).normal(size=(5000, 10))
TARGET = np.linspace(0, 8, 10)


def rows() -> Iterator[Row]:
    _seconds()  # Loads or compiles all the code that is timed.
    frozen = _seconds(scales="frozen", retrain_every=1)
    for work, seconds in {
        "5,000 × 10 rows: scales and batches unstated ÷ stated": _seconds(),
        "The same rows: `--scales refitted` ÷ `frozen`": _seconds(
            scales="refitted", retrain_every=1
        ),
    }.items():
        yield Row(work, seconds / frozen, f"{seconds:.1f} s and {frozen:.1f} s")


def _seconds(**options: object) -> float:
    start = time.process_time()
    audit(NORMAL, [TARGET], **options)
    return time.process_time() - start
