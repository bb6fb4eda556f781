"""What a promtool test states. Times are milliseconds since 1970."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from poisonbound.families.rules.graph import Labels
from poisonbound.families.rules.timeline import Samples


class Expectation(NamedTuple):
    """From `begin` to `end`, none of the `alerts` fires, or, with `fires`, one of them does.

    Only the instances of these alerts that have all of the `labels` count.
    """

    alerts: Sequence[str]
    begin: int
    end: int
    fires: bool = False
    labels: Labels = ()


class Case(NamedTuple):
    """One test: the rules run on these `series` from the time `first` on."""

    name: str
    series: Mapping[Labels, Samples]
    first: int
    expectations: Sequence[Expectation]
