"""What an audit is asked to do."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeAlias

from poisonbound.core.errors import InputError
from poisonbound.core.numbers import proportion, whole
from poisonbound.core.options import OptionGroup, option, switch
from poisonbound.core.threat import Threat

Progress: TypeAlias = Callable[[str], None]
"""It is told of each stage of an audit, in words."""


@dataclass(frozen=True)
class Thresholds(OptionGroup):
    """What the gate demands of every target and policy. None demands nothing."""

    title = "The gate (exit status 1 if it fails)"

    min_points: int | None = option(
        "N", "Fail unless every attack is proved to need at least this many records.", whole
    )
    min_share: float | None = option(
        "SHARE", "Fail unless every attack is proved to need this share of the traffic.", proportion
    )
    max_false_alarms: float | None = option(
        "SHARE",
        "Fail if more than this share of the normal rows raise an alarm.",
        partial(proportion, or_zero=True),
    )
    min_attack: int | None = option(
        "N",
        "Fail if an attack of fewer than this many records is found. Passing proves nothing, "
        "since a cheaper attack may exist.",
        whole,
    )
    detected_only: bool = switch(
        "Judge only the targets that are detected with no poison, and report how many are left out."
    )

    def __post_init__(self) -> None:
        if self.detected_only and not self.on_poison:
            raise InputError("‹detected_only› needs ‹min_points›, ‹min_share› or ‹min_attack›")

    @property
    def on_floors(self) -> bool:
        """Whether it demands something that must be proved."""
        return bool(self.min_points or self.min_share)

    @property
    def on_poison(self) -> bool:
        """Whether it demands anything of the targets, proved or not."""
        return self.on_floors or bool(self.min_attack)

    def __bool__(self) -> bool:
        return self != Thresholds()


@dataclass(frozen=True, eq=False)
class Request:
    """What to find out, about any kind of detector.

    Attributes
    ----------
    threat
        The rounds, horizon and risk that hold for every target. It has no target of its own.
    quick
        Leave out the traffic share and the advice.
    """

    threat: Threat = field(default_factory=lambda: Threat(None))
    thresholds: Thresholds = field(default_factory=Thresholds)
    quick: bool = False

    def __post_init__(self) -> None:
        if self.quick and (self.threat.horizon or self.thresholds.min_share):
            raise InputError("‹quick› leaves out the share, which ‹horizon› and ‹min_share› need")
