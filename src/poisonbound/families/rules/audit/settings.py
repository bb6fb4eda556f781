"""The options of an audit of rules. Durations are in milliseconds once they are read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from poisonbound.core.errors import InputError
from poisonbound.core.numbers import Number, exact, proportion, whole
from poisonbound.core.options import OptionGroup, option
from poisonbound.families.rules.question import Fault
from poisonbound.features.durations import parse_duration

MAX_STARTS = 10_000
MAX_LEAD = 2 * 10**6
"""The samples in the longest lead that is looked for, and in a hold."""


class Target(NamedTuple):
    """A value, or with `is_relative` a multiple of each series' median."""

    value: float
    is_relative: bool = False


def length(given: str | timedelta, name: str) -> int:
    """A duration that the user gave, in milliseconds.

    >>> length("1h30m", "‹hold›"), length(timedelta(seconds=2), "‹hold›")
    (5400000, 2000)
    """
    text = f"{given.total_seconds():f}s" if isinstance(given, timedelta) else str(given)
    if (seconds := parse_duration(text, name)) > 100 * 365 * 86400:
        raise InputError(f"{name} is past the limit of 100 years")
    return max(round(seconds * 1000), 1)


def _target(given: Number, _: str) -> Target:
    text = str(given).strip()
    return Target(float(exact(text.removesuffix("x"), "‹signal_target›")), text.endswith("x"))


def _range(given: object, name: str) -> tuple[float, float]:
    ends = given.split(":") if isinstance(given, str) else given
    if not isinstance(ends, Sequence) or len(ends) != 2:
        raise InputError(f"{name} is written LOW:HIGH, where an end may be empty: {given!r}")
    low, high = (
        open_end if end in (None, "", open_end) else float(exact(str(end), name))
        for end, open_end in zip(ends, (-math.inf, math.inf), strict=True)
    )
    if low > high:
        raise InputError(f"{name} has its low end above its high end")
    return low, high


@dataclass(frozen=True)
class Settings(OptionGroup):
    """What is asked of every signal."""

    title = "The question"

    target: tuple[Target, ...] = option(
        "VALUE",
        "The value to reach, or for a counter the rate per second. The default, 3x, is three "
        "times each series' median.",
        _target,
        repeatable=True,
    )
    hold: int = option(
        "DURATION", "How long the signal must then stay at the target.", length, default="15m"
    )
    valid: tuple[float, float] | None = option(
        "LOW:HIGH",
        "The values that can be sent, as in 0:100. An end may be empty. Python also takes a pair.",
        _range,
    )
    starts: int | None = option(
        "N",
        "Cover only this many starts, spread over the history. The last is the end of the data. "
        "Default: every start.",
        partial(whole, most=MAX_STARTS),
    )
    min_lead: int | None = option(
        "DURATION", "The gate: it fails unless every attack is proved to take this long.", length
    )
    rule_out: tuple[Fault, ...] = option(
        "FAULT",
        "What the gate may assume that no attacker can cause: nan, gaps or resets.",
        Fault.named,
        repeatable=True,
    )
    allow_young: float = option(
        "SHARE",
        "The share of each alert's series that may be too young to audit without failing the gate.",
        partial(proportion, or_zero=True),
        default=0.0,
    )
    max_lead: int | None = option(
        "DURATION",
        "The longest lead to look for. Default: a week, or twice what the rules look back.",
        length,
    )

    def __post_init__(self) -> None:
        if self.min_lead is not None and not self.target:
            raise InputError(
                "‹min_lead› needs a stated target, such as ‹signal_target=60› or ‹signal_target=3x›"
            )

    @property
    def targets(self) -> list[Target]:
        """Each stated target once, or the default."""
        return list(dict.fromkeys(self.target)) or [Target(3.0, is_relative=True)]
