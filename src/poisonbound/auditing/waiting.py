"""Waiting for a Dask cluster that has no workers: it is announced, and it has an end."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from poisonbound.auditing.pools import CONNECTING_SECONDS, Pool, Task, cluster
from poisonbound.core.errors import InputError
from poisonbound.core.log import log_warning
from poisonbound.core.numbers import positive

TIMEOUT_VARIABLE = "POISONBOUND_WORKER_TIMEOUT"
DEFAULT_TIMEOUT = "60"
SECONDS_BETWEEN_CHECKS = 1.0


@contextmanager
def watched_cluster(address: str) -> Iterator[Pool]:
    """A scheduler's workers. Tasks are sent first, since they make an adaptive cluster grow."""
    seconds = positive(os.environ.get(TIMEOUT_VARIABLE, DEFAULT_TIMEOUT), TIMEOUT_VARIABLE)
    with cluster(address) as pool:
        from distributed import Client

        with Client(address, timeout=CONNECTING_SECONDS, set_as_default=False) as client:
            yield Pool(pool.size, partial(_run, pool, _WorkerCheck(client, address, seconds)))


class _WorkerCheck:
    """Raises once the cluster has had no workers for `seconds`. Slow workers are waited for."""

    def __init__(self, client: Any, address: str, seconds: float) -> None:
        self.client, self.address, self.seconds = client, address, seconds
        self.deadline: float | None = None

    def __call__(self) -> None:
        try:
            workers = self.client.nthreads()
        except Exception as error:  # Dask raises several kinds once its connection has closed.
            raise InputError(f"the Dask scheduler was lost: {error}") from None
        if workers:
            self.deadline = None
        elif self.deadline is None:
            self.deadline = time.monotonic() + self.seconds
            log_warning(
                f"Waiting up to {self.seconds:g} seconds for a Dask worker at {self.address} ..."
            )
        elif time.monotonic() > self.deadline:
            raise InputError(
                f"the Dask scheduler at {self.address} has had no workers for {self.seconds:g} "
                f"seconds; start some, or set {TIMEOUT_VARIABLE} to more seconds"
            )


def _run(pool: Pool, check: _WorkerCheck, tasks: Sequence[Task]) -> Iterator[Any]:
    """Collect results on another thread, so that this one can check the cluster meanwhile."""
    arrivals: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
    Thread(target=_collect, args=(pool.run(tasks), arrivals.put), daemon=True).start()
    while True:
        try:
            result, ending = arrivals.get(timeout=SECONDS_BETWEEN_CHECKS)
        except Empty:
            check()
            continue
        check.deadline = None
        if isinstance(ending, StopIteration):
            return
        if ending is not None:
            raise ending
        yield result


def _collect(results: Iterator[Any], put: Callable[[Any], None]) -> None:
    try:
        while True:
            put((next(results), None))
    except BaseException as ending:
        put((None, ending))
