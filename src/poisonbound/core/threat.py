"""What the attacker wants, and under which limits."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

from poisonbound.core.limits import MAX_HORIZON, MAX_ROUNDS
from poisonbound.core.numbers import proportion, whole
from poisonbound.core.options import OptionGroup, as_given, option

DEFAULT_RISK = 0.01
WINDOWS_IN_A_HORIZON = 100

Rounds: TypeAlias = int | float | None
"""A deadline in retrainings, `ANY_ROUNDS`, or None for one retraining after each record."""
ANY_ROUNDS = math.inf
"""The detector retrains on batches of any size, and the attacker has no deadline."""


def without_deadline(rounds: Rounds) -> Rounds:
    """The same detector, against an attacker who can wait for any number of retrainings."""
    return None if rounds is None else ANY_ROUNDS


def rounds_for(batch: int, rounds: Rounds) -> Rounds:
    """Floors for batches of any size cover a detector that retrains every `batch` arrivals."""
    return ANY_ROUNDS if batch > 1 else rounds


def schedule_in_words(batch: int, rounds: int | None) -> str:
    """When a detector retrains.

    >>> schedule_in_words(5000, None)
    'after every 5,000 arrivals'
    """
    if rounds is not None:
        return f"at most {rounds:,} time{'s' * (rounds > 1)}, on batches of any size"
    return "after each record" if batch == 1 else f"after every {batch:,} arrivals"


@dataclass(frozen=True, eq=False)
class Threat(OptionGroup):
    """One record to get accepted.

    Attributes
    ----------
    target
        A sequence of values, a mapping from column to value, or a table of one row.
    rounds
        At most this many retrainings, with any batch in each. None is one retraining per record.
    share
        The share of arrivals that are hostile; the others are drawn from the normal rows.
    horizon
        The number of arrivals over which a share is judged. None is 100 windows.
    risk
        The chance of a breach that a proved share allows.

    >>> Threat(target=[6.0, 0.0], rounds=10).rounds
    10
    """

    title = "The attacker"

    target: Any
    rounds: int | None = option(
        "N",
        "The attacker has at most this many retrainings, with a batch of any size in each. "
        "Default: one retraining for each record.",
        as_given,
    )
    share: float | None = None
    horizon: int | None = option(
        "N",
        "The number of arriving records over which the attacker's share of the traffic is "
        "judged. Default: 100 windows.",
        as_given,
    )
    risk: float = option(
        "CHANCE",
        "The chance of a breach that the proved share allows.",
        as_given,
        default=DEFAULT_RISK,
    )

    def horizon_for(self, window: int) -> int:
        """The arrivals over which a share is judged."""
        return self.horizon or min(WINDOWS_IN_A_HORIZON * window, MAX_HORIZON)

    def __post_init__(self) -> None:
        checked: dict[str, float] = {"risk": proportion(self.risk, "‹risk›")}
        if self.rounds is not None:
            checked["rounds"] = whole(self.rounds, "‹rounds›", most=MAX_ROUNDS)
        if self.share is not None:
            checked["share"] = proportion(self.share, "share")
        if self.horizon is not None:
            checked["horizon"] = whole(self.horizon, "‹horizon›", most=MAX_HORIZON)
        for name, value in checked.items():
            object.__setattr__(self, name, value)
