"""A common interface to joblib and Dask."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from functools import partial
from pickle import PickleError, PicklingError
from typing import Any, NamedTuple, TypeAlias

from poisonbound.core.errors import InputError

Task: TypeAlias = Callable[[], Any]
CONNECTING_SECONDS = 10


class WorkerLostError(Exception):
    """A run left tasks undone because a worker died."""


class Pool(NamedTuple):
    """`run` starts tasks in order, `size` at a time, and yields their results as they end."""

    size: int
    run: Callable[[Sequence[Task]], Iterator[Any]]


def this_process() -> Pool:
    """No workers at all."""
    return Pool(1, lambda tasks: (task() for task in tasks))


def processes(jobs: int) -> Pool:
    """Local processes. More of them than there are processors would only take memory."""
    from joblib import cpu_count

    size = min(jobs, max(cpu_count(), 2))
    return Pool(size, partial(_on_processes, size))


def _on_processes(size: int, tasks: Sequence[Task]) -> Iterator[Any]:
    from joblib import Parallel, delayed
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    parallel = Parallel(size, "loky", "generator_unordered", batch_size=1, max_nbytes=None)
    try:
        yield from parallel(delayed(task)() for task in tasks)
    except TerminatedWorkerError as error:
        raise WorkerLostError from error
    except (BrokenExecutor, PicklingError) as error:
        raise InputError(
            f"the detector cannot go to another process; leave out ‹jobs›: {error}"
        ) from error


@contextmanager
def cluster(address: str) -> Iterator[Pool]:
    """The workers of a Dask scheduler."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("‹scheduler› needs Dask: install 'poisonbound[dask]'") from None
    try:
        client = Client(address, timeout=CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        yield Pool(sum(client.nthreads().values()) or 1, partial(_on_cluster, client))


def _on_cluster(client: Any, tasks: Sequence[Task]) -> Iterator[Any]:
    """The rows travel inside the tasks, which the scheduler keeps; scattered data could be lost."""
    from distributed import KilledWorker, as_completed

    lost = False
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            futures = as_completed(
                [client.submit(task, pure=False, priority=-n) for n, task in enumerate(tasks)],
                loop=client.loop,
            )
        for future in futures:
            try:
                yield future.result()
            except KilledWorker:  # Dask has given this task up, and goes on with the others.
                lost = True
    except (CancelledError, OSError) as error:
        raise InputError(f"the Dask scheduler was lost: {error}") from None
    except (ImportError, PickleError, RuntimeError, TypeError) as error:
        # Dask raises these when a task cannot be pickled here, or unpickled there.
        raise InputError(
            f"the Dask cluster cannot run the audit ({error!r}); its scheduler and workers need "
            "the same versions of Python and poisonbound as this machine"
        ) from error
    if lost:
        raise WorkerLostError
