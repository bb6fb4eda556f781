"""Statements about a quantity, each with its standing."""

from dataclasses import dataclass
from enum import StrEnum

from poisonbound.core.shown import Shown


class Side(StrEnum):
    """Where the true value lies."""

    AT_LEAST = "at least"
    AT_MOST = "at most"
    ABOUT = "about"


class Basis(StrEnum):
    """Why the claim is believed. Only `PROVED` may be shown as a bound."""

    PROVED = "proved"
    EXPECTED = "in expectation"
    ASYMPTOTIC = "asymptotic"
    APPROXIMATE = "approximate"
    OBSERVED = "observed"
    ABSENT = "absent"


@dataclass(frozen=True, repr=False)
class Claim(Shown):
    """A number with its side, basis and assumptions.

    Attributes
    ----------
    value
        None where nothing can be claimed; `reason` then says why.
    method
        The theorem or experiment that gave the value.
    """

    view = "certificate:ClaimView"

    value: float | None
    side: Side
    basis: Basis
    method: str = ""
    assumptions: tuple[str, ...] = ()
    reason: str | None = None
