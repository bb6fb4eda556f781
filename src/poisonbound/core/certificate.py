"""What is proved about one target."""

from dataclasses import dataclass

from poisonbound.core.claim import Claim
from poisonbound.core.shown import Shown

ALREADY_ACCEPTED = "already accepted"


@dataclass(frozen=True, repr=False)
class Certificate(Shown):
    """The proved cost of getting a target accepted.

    Attributes
    ----------
    floor
        No sequence of fewer learned records, whoever sends them, gets the target accepted. It is 0
        for a target that is accepted already, and None where the target is `unreachable` or no
        theorem applies.
    unreachable
        It is proved that no sequence within the rounds and guards succeeds.
    deadline
        The number of retrainings on which `unreachable` rests; with more of them the target may be
        reached. None if it holds for any number.
    theorem
        The name of the result that was used.
    reason
        Why `floor` is None.
    attained
        The length of an attack known by formula, for an attacker who can send any point.
    schedule
        The records in each round of the optimal attack under a deadline, where that is known.
    expected
        The mean cost under ``random-out``. It is no floor: about half of all runs are cheaper.
    share
        The proved safe share of the traffic, where the threat has a horizon.
    search
        How to look for an attack, where none is `attained`.
    """

    view = "certificate:CertificateView"

    floor: int | None
    unreachable: bool = False
    theorem: str | None = None
    reason: str | None = None
    assumptions: tuple[str, ...] = ()
    attained: int | None = None
    schedule: tuple[int, ...] | None = None
    expected: int | None = None
    share: Claim | None = None
    deadline: int | None = None
    search: str = "An audit searches for one on your data."
