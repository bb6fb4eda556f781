"""What is asked about one signal: how soon can it be held at a target with no alert firing?"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Counts, Vector
from poisonbound.core.choice import Choice
from poisonbound.families.rules.graph import Graph
from poisonbound.families.rules.timeline import Samples


class Fault(Choice):
    """What an attacker may do to any sample of the lead, besides choosing its value."""

    NAN = "nan"
    """Make it NaN, or infinite where their range has no end."""
    GAP = "gaps"
    """Leave it out, with or without a staleness marker."""
    RESET = "resets"
    """Restart a counter from zero."""


class Record(NamedTuple):
    """The interval and the flags of one series at each of its ticks in the history.

    A group's entry holds for an evaluation at any moment from its time until the next entry's.
    """

    times: Counts
    lows: Vector
    highs: Vector
    flags: Counts


class Spell(NamedTuple):
    """Several rising `starts`, and what `records_of` knows of the history before them."""

    starts: Counts
    records: Mapping[tuple[int, bool], Record]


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
        The values that the attacker may send. Either may be infinite, but a sample is finite.
    is_counter
        The attacker then chooses increments, and `target`, `low` and `high` are rates per second.
    faults
        Floors also hold for an attacker who can cause these. Attacks never use them.
    spell
        Floors hold from each of its starts, of which `start` is the last. Attacks ignore it.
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
    faults: frozenset[Fault] = frozenset()
    spell: Spell | None = None

    @property
    def starts(self) -> Counts:
        """Each start that a floor holds from."""
        return self.spell.starts if self.spell else np.array([self.start])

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
