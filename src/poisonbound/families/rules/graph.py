"""A set of rules with its labels resolved: a graph of plain series that may be absent.

Labels do not depend on values, so selectors, matching and grouping are worked out once. Each node
is then one series, with a number or nothing at each tick of its clock. NaN is a number. Times and
durations are in milliseconds.
"""

from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple, TypeAlias

from poisonbound.families.rules.groups import Rule

Labels: TypeAlias = tuple[tuple[str, str], ...]
"""Sorted by name, with the metric's name under ``__name__``."""

LOOKBACK = 300_000
"""How long a sample stands in for missing ones."""


class Op(IntEnum):
    """What a node computes. Unless noted, it is absent where one of its inputs is."""

    DATA = auto()
    """A scraped series. Its ticks are the times of its samples."""
    NUMBER = auto()
    """The constant ``numbers[0]``."""
    TIME = auto()
    """The tick's time in seconds."""

    # Two inputs. A comparison gives 0 or 1.
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    MODULO = auto()
    POWER = auto()
    GREATER = auto()
    GREATER_OR_EQUAL = auto()
    EQUAL = auto()
    NOT_EQUAL = auto()
    LARGER = auto()
    """As in ``clamp_min``: NaN if either input is."""
    SMALLER = auto()
    WHERE = auto()
    """The first input where the second is 1: a comparison without ``bool``."""
    AND = auto()
    """The first input where the second is present."""
    UNLESS = auto()
    """The first input where the second is absent."""

    # One input.
    ABS = auto()
    SQRT = auto()
    EXP = auto()
    LN = auto()
    LOG2 = auto()
    LOG10 = auto()
    FLOOR = auto()
    CEIL = auto()

    # Any number of inputs, of which those that are present count. Absent where all are.
    FIRST = auto()
    SUM = auto()
    AVG = auto()
    MIN = auto()
    """This and the other extremes ignore NaN, unless every value is NaN."""
    MAX = auto()
    COUNT = auto()
    STDVAR = auto()
    QUANTILE = auto()
    """At ``numbers[0]``, with NaN as the least value. Infinite outside 0 to 1."""

    # These read the past of one `source`, through a `Range`.
    LATEST = auto()
    """An instant selector: the source at its last tick in the range, absent if it was then."""
    LAST_OVER_TIME = auto()
    COUNT_OVER_TIME = auto()
    SUM_OVER_TIME = auto()
    AVG_OVER_TIME = auto()
    """Of equal values, that value: Prometheus compensates its sums for rounding."""
    STDVAR_OVER_TIME = auto()
    MIN_OVER_TIME = auto()
    MAX_OVER_TIME = auto()
    QUANTILE_OVER_TIME = auto()
    """At ``numbers[0]``."""
    MAD_OVER_TIME = auto()
    INCREASE = auto()
    """With counter resets and extrapolation. ``rate`` divides it by the range in seconds.

    Version 2 (as of 2.42) cuts the gap at the start to where the counter was 0, and then tests it
    against 1.1 mean intervals. Version 3 tests first.
    """
    DELTA = auto()
    IRATE = auto()
    IDELTA = auto()
    DERIV = auto()
    PREDICT_LINEAR = auto()
    """``numbers[0]`` seconds after the tick, whatever the range's offset."""
    SMOOTHED = auto()
    """``double_exponential_smoothing`` with the two factors in `numbers`."""


class Clock(NamedTuple):
    """When nodes are evaluated.

    A group's ticks have a phase that Prometheus picks. Those of a subquery, whose `group` is None,
    are the multiples of its `interval` since 1970.
    """

    interval: int
    group: int | None


class Range(NamedTuple):
    """The ticks of `source` from ``offset + length`` ago to `offset` ago.

    Prometheus 2 includes the early end, and Prometheus 3 does not. A tick at the reader's own time
    counts only if `source` comes before the reader in the graph, as rules run in order. So a
    recording rule may read its own past.
    """

    source: int
    length: int
    offset: int = 0


class Node(NamedTuple):
    """One series. Its `inputs` are earlier nodes on the same `clock`, which is None for data."""

    op: Op
    clock: Clock | None
    inputs: tuple[int, ...] = ()
    numbers: tuple[float, ...] = ()
    range: Range | None = None

    @property
    def lag(self) -> int:
        """How long before its tick its own range ends."""
        return max(self.range.offset, 0) if self.range else 0


@dataclass(frozen=True, eq=False)
class Alert:
    """One labelled instance of an alerting rule. It is active where `node` is present."""

    rule: Rule
    labels: Labels
    node: int


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes in the order of evaluation. Equal subexpressions are one node.

    Attributes
    ----------
    data
        The labels of each `Op.DATA` node.
    version
        The major version of Prometheus: 2 or 3.
    """

    nodes: tuple[Node, ...]
    data: dict[int, Labels]
    alerts: tuple[Alert, ...]
    version: int = 3
