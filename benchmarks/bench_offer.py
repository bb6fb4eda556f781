"""Streaming records through the detector, beside only reading them."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.measuring import Row, best_seconds
from poisonbound import Hypersphere

TARGETS = {"grow": 4, "average-out": 2, "oldest-out": 4}


def rows() -> Iterator[Row]:
    records = np.random.default_rng(0).normal(size=(500_000, 32))
    for policy, target in TARGETS.items():
        offer = partial(Hypersphere(policy=policy).fit(records[:1000]).offer, records)
        offering, reading = best_seconds(offer, 25), best_seconds(records.sum, 25)
        yield Row(
            f"`offer`, {policy}, 500,000 × 32 ÷ `X.sum()`",
            offering / reading,
            f"{offering * 1e3:.1f} ms; {reading * 1e3:.1f} ms",
            at_most=target,
        )
