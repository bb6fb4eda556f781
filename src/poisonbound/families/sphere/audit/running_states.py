"""The states of a detector that is fitted on the first window and then offered the other rows."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.core.lazy_rows import Rows
from poisonbound.families.sphere.audit.stretches import (
    Spheres,
    Stretch,
    longest,
    none_between,
)
from poisonbound.families.sphere.bounds.states import States
from poisonbound.families.sphere.choices import Learns, Policy
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.engine.protocol import AnySphere
from poisonbound.families.sphere.engine.tracking import Track, track
from poisonbound.families.sphere.kernel.kernel_sphere import KernelSphere


def running_stretches(first: AnySphere, normal: Rows, stop: int, batch: int) -> Iterator[Stretch]:
    """The states after each retraining on `batch` rows, up to `stop`."""
    sphere, step = first.copy(), longest(normal, max(first.count, batch)) // batch * batch
    for begin in range(first.count, stop, step):
        yield _stretch(sphere, normal[begin : min(begin + step, stop)], begin, batch, first.count)


def _stretch(sphere: AnySphere, records: Matrix, begin: int, batch: int, count: int) -> Stretch:
    """Offer the records to `sphere`. Its first state is the one before any of them."""
    before, retraining = sphere.copy(), sphere.retraining
    closes = np.append(np.arange(0, len(records), batch), len(records))
    log = track(sphere, records, batch) if isinstance(sphere, Sphere) else None
    learned, distances = (log.learned, log.distances) if log else _stepped(sphere, records, batch)
    gained = np.diff(learned[closes], prepend=-np.inf)
    changed = closes[gained > 0]
    # The alarms of a round that changed nothing are no part of the step to the next state.
    quiet = none_between((distances > 1) & (retraining.learns is not Learns.ACCEPTED), closes)
    spheres = states = None
    if log and isinstance(before, Sphere):
        spheres = Spheres(before.mapping, log.centres.take(changed, 0), log.radii[changed])
        kept = np.repeat(gained[1:] > 0, np.diff(closes)) & (np.diff(learned) > 0)
        states = _states(before, log, changed, np.flatnonzero(kept) + 1, spheres)
    return Stretch(
        retraining,
        count,
        ends=begin - 1 + changed,
        fresh=False,
        steps=gained[gained > 0],
        quiet=quiet[gained > 0],
        replay=partial(_replayed, before, records, batch, changed),
        spheres=spheres,
        states=states,
        batch=batch,
        seed=_seed_of(before),
    )


def _states(
    before: Sphere, log: Track, changed: Counts, kept: Counts, spheres: Spheres
) -> States | None:
    """None where states differ in more than the log holds: in their count, or their points.

    `kept` lists the log's entries whose record was learned, in a round that was not undone.
    """
    retraining, snapshot = before.retraining, before.snapshot()
    slides = retraining.policy is Policy.OLDEST_OUT
    if retraining.policy is Policy.GROW or (retraining.floor_reads_points and not slides):
        return None
    stored = snapshot.points if slides else None
    return States(
        retraining,
        before.count,
        spheres.centres,
        spheres.radii,
        variances=np.maximum(log.squares[changed], 0) / before.count,
        rows=None if stored is None else np.vstack([stored, log.points.take(kept, 0)]),
        starts=log.learned[changed] - log.learned[0],
        running=snapshot,
        means=log.means[changed] if len(log.means) else None,
    )


def _stepped(sphere: AnySphere, records: Matrix, batch: int) -> tuple[Counts, Vector]:
    """Like `track` for a kernel: the records learned by the end of each round, and distances."""
    assert isinstance(sphere, KernelSphere)
    learned = np.full(len(records) + 1, sphere.memory.learned)
    distances = np.zeros(len(records) + 1)
    for start in range(0, len(records), batch):
        entries = slice(start + 1, start + 1 + batch)
        distances[entries] = sphere.offer(records[start : start + batch], batch=True)
        learned[entries] = sphere.memory.learned
    return learned, distances


def _seed_of(sphere: AnySphere) -> int:
    assert isinstance(sphere, Sphere | KernelSphere)
    return int(sphere.state.rules.seed) if isinstance(sphere, Sphere) else sphere.seed


def _replayed(
    before: AnySphere, records: Matrix, batch: int, offered: Counts, places: Counts
) -> Iterator[AnySphere]:
    sphere, done = before.copy(), 0
    for stop in offered[places].tolist():
        if batch == 1:
            sphere.offer(records[done:stop])
        for start in range(done, stop, batch) if batch > 1 else ():
            sphere.offer(records[start : start + batch], batch=True)
        done = stop
        yield sphere
