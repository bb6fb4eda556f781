"""What is asked about one signal: how soon can it be held at a target with no alert firing?"""

from dataclasses import dataclass

import numpy as np

from poisonbound.core.arrays import Counts
from poisonbound.families.rules.graph import Graph
from poisonbound.families.rules.timeline import Samples


@dataclass(frozen=True, eq=False)
class Question:
    """From `start` on, the attacker chooses each sample of the signal, one in each `interval`.

    They win with a lead of n if they send n samples and then `hold` samples of the `target`, and
    none of the graph's alerts fires from `start` until the hold has ended.

    Attributes
    ----------
    graph
        The alerts on this signal, and the nodes that they need.
    history
        The samples of each data node. Those of the signal from `start` on are ignored.
    signal
        The data node that is attacked. Floors hold whatever the other data nodes do after `start`.
    low, high
        The values that the attacker may send. Either may be infinite; a sample is always finite.
    is_counter
        The attacker then chooses increments, and `target`, `low` and `high` are rates per second.
    """

    graph: Graph
    history: dict[int, Samples]
    signal: int
    start: int
    interval: int
    target: float
    hold: int
    low: float
    high: float
    is_counter: bool = False

    @property
    def first_evaluation(self) -> int:
        """Backtests and attacks evaluate each group from the time of the first sample."""
        return min(int(samples.times[0]) for samples in self.history.values())

    def sample_times(self, count: int) -> Counts:
        """The times of the attacker's first `count` samples."""
        return self.start + self.interval * np.arange(count, dtype=np.int64)

    def end(self, lead: int) -> int:
        """The last moment of the hold: just before the sample that follows it."""
        return self.start + self.interval * (lead + self.hold) - 1
