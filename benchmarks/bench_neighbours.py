"""A nearest-neighbour detector that retrains on each record, beside refitting scikit-learn's."""

import time
from collections.abc import Iterator

import numpy as np
from sklearn.neighbors import NearestNeighbors

from benchmarks.measuring import Row
from poisonbound import audit
from poisonbound.core.arrays import Matrix
from poisonbound.families.neighbours.design import Design
from poisonbound.families.neighbours.detector import Neighbours

COUNT, WINDOW, RADIUS = 5, 1000, 0.39


def embeddings() -> tuple[Matrix, Matrix]:
    """5,000 vectors of 384 numbers in 20 clusters, and 3 targets."""
    random = np.random.default_rng(0)
    middle, topics = random.normal(size=384), 0.4 * random.normal(size=(20, 384))
    normal = middle + topics[random.integers(20, size=5000)] + 0.3 * random.normal(size=(5000, 384))
    return normal, random.normal(size=(3, 384)) + 0.3 * middle


def refitting(held: Matrix, records: Matrix) -> list[bool]:
    accepted = []
    for record in records[:, None]:
        distances = NearestNeighbors(n_neighbors=COUNT).fit(held).kneighbors(record)[0]
        accepted.append(bool(distances[0, -1] <= RADIUS))
        held = np.vstack([held[1:], record]) if accepted[-1] else held
    return accepted


def rows() -> Iterator[Row]:
    normal, targets = embeddings()
    design, numeric = Design(COUNT, "oldest-out", geometry="cosine"), np.ones(384, bool)
    space = design.space_of(normal, numeric)
    held, later = np.split(space.apply(normal), [WINDOW])
    times = [time.process_time()]
    theirs = refitting(held, later)
    times.append(time.process_time())
    ours = Neighbours.start(design, numeric, space, held, RADIUS).offer(later).accepted
    times.append(time.process_time())
    audit(normal, targets, neighbours=COUNT, geometry="cosine")
    plain, own, whole = np.diff([*times, time.process_time()])
    assert ours.tolist() == theirs
    yield Row(
        "Refitting `NearestNeighbors` on a sliding window ÷ ours, 4,000 records × 384",
        plain / own,
        f"{plain:.1f} s; {own:.2f} s",
    )
    yield Row(
        "A whole default audit of 5,000 × 384 with 3 targets ÷ that one pass of refits",
        whole / plain,
        f"{whole:.1f} s; {plain:.1f} s",
    )
