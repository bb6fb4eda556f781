"""Where work runs: in this process, in several, or on a Dask cluster. The answers are the same."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from poisonbound.auditing.pools import Pool, Task, WorkerLostError, processes, this_process
from poisonbound.auditing.waiting import watched_cluster
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import whole
from poisonbound.core.options import OptionGroup, as_given, option
from poisonbound.core.standard_error import standard_error

Item = TypeVar("Item")
Answer = TypeVar("Answer")

LARGEST_BATCH = 8
BATCHES_A_WORKER = 16
TRIES_ALONE = 2
# A Dask worker runs tasks on several threads, but mpmath's precision is one for the whole process.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Workers(OptionGroup):
    """A number of local processes, or the address of a Dask scheduler. Neither is this process."""

    title = "Running in parallel"

    jobs: int | None = option("N", "Spread the work over this many processes.", whole)
    scheduler: str | None = option(
        "ADDRESS",
        "Spread the work over the Dask cluster whose scheduler has this address.",
        as_given,
    )

    def __post_init__(self) -> None:
        if self.scheduler is None:
            return
        if self.jobs is not None:
            raise InputError("give ‹jobs› or ‹scheduler›, not both")
        if not (isinstance(self.scheduler, str) and self.scheduler.strip()):
            raise InputError("‹scheduler› is an address, such as tcp://127.0.0.1:8786")

    def refuse_without_groups(self) -> None:
        """One audit runs in one process."""
        if self != Workers():
            raise InputError("‹jobs› and ‹scheduler› spread groups; give ‹by› to make some")

    def map(
        self, work: Callable[[Item], Answer], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Answer | None]]:
        """Each item with its answer, in any order; with None if it kills every worker it is given.

        After a worker's death, the items that may have caused it are run one at a time.
        """
        with self._pool(len(items)) as pool:
            size = min(LARGEST_BATCH, len(items) // (BATCHES_A_WORKER * pool.size) + 1)
            left = {start: items[start : start + size] for start in range(0, len(items), size)}
            while left:
                try:
                    tasks = [partial(_run, work, *batch) for batch in left.items()]
                    for start, answers in pool.run(tasks):
                        yield from zip(left.pop(start), answers, strict=True)
                except WorkerLostError:
                    suspects = [x for start in list(left)[: pool.size] for x in left.pop(start)]
                    for item in suspects:
                        yield item, _alone(pool, partial(_run, work, 0, [item]))

    def _pool(self, items: int) -> AbstractContextManager[Pool]:
        if self.scheduler is not None:
            return watched_cluster(self.scheduler)
        jobs = min(self.jobs or 1, items)
        return nullcontext(this_process() if jobs == 1 else processes(jobs))


def _alone(pool: Pool, task: Task) -> Any:
    for _ in range(TRIES_ALONE):
        try:
            [(_, [answer])] = pool.run([task])
        except WorkerLostError:
            continue
        return answer
    return None


def _run(
    work: Callable[[Item], Answer], start: int, batch: Sequence[Item]
) -> tuple[int, list[Answer]]:
    """Workers share the caller's standard output, so what a probed detector prints is kept off."""
    with (
        _ONE_AT_A_TIME,
        one_thread(),
        redirect_stderr(standard_error()) as log,
        redirect_stdout(log),
    ):
        return start, [work(item) for item in batch]


def one_thread() -> AbstractContextManager[object]:
    """BLAS on one thread, since its rounding depends on how many it has."""
    import scipy.linalg  # noqa: F401 (It has a BLAS of its own, which must be loaded to be limited.)
    from threadpoolctl import threadpool_limits

    limits: AbstractContextManager[object] = threadpool_limits(1)
    return limits
