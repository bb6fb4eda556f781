"""A made-up fleet: each host has its own level, daily swing and noise."""

import numpy as np
import polars as pl

WEEK = 2016
"""Five-minute samples."""


def fleet(hosts: int, samples: int = WEEK) -> pl.DataFrame:
    """The columns host, time and cpu, in the order in which the samples were taken."""
    rng = np.random.default_rng(0)
    level, swing, noise = rng.uniform([20, 0, 1], [50, 4, 4], (hosts, 3)).T
    step = np.arange(samples)[:, None]
    cpu = level + swing * np.sin(2 * np.pi * step / 288) + rng.normal(0, noise, (samples, hosts))
    names = pl.Series([f"host-{host:04}" for host in range(hosts)])
    return pl.DataFrame(
        {
            "host": names.gather(np.tile(np.arange(hosts), samples)),
            "time": np.repeat(np.datetime64("2026-03-02", "ms") + 300_000 * step, hosts),
            "cpu": cpu.round(2).ravel(),
        }
    )
