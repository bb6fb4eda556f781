"""The proved cost of poisoning, from a detector's numbers alone."""

from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING

from poisonbound.core.certificate import Certificate
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import Number, exact, whole
from poisonbound.core.options import REQUIRED, as_given, option, with_options
from poisonbound.core.shown import Shown
from poisonbound.families.sphere.choices import Policy
from poisonbound.families.sphere.options import POLICIES

if TYPE_CHECKING:
    from poisonbound.families.sphere.bounds.count_search import Bracket
    from poisonbound.families.sphere.bounds.without_data import Learner, Shift

ANY_BATCHES = "The count of rounds alone allows batches of any size."
MOST_WINDOW = 10**18
LEAST_SIGMAS, MOST_SIGMAS = Fraction(1, 1000), 1000


@dataclass(frozen=True, repr=False)
class Bound(Shown):
    """The answers to whichever of the three questions were asked.

    Attributes
    ----------
    points
        The fewest records that get the target accepted.
    shift
        How far the given records can move the centre, in radii.
    rounds
        The fewest retrainings in which they do it. None if it was not asked, or none are enough.
    """

    view = "bound:BoundView"

    detector: str
    assumptions: tuple[str, ...]
    points: Certificate | None = None
    shift: "Shift | None" = None
    asks_rounds: bool = False
    rounds: "Bracket | None" = None


@with_options
def bound(
    *,
    policy: Policy = option(
        "POLICY", f"How the detector retrains: {POLICIES}.", Policy.named, default=REQUIRED
    ),
    window: Number = option(
        "N", "The number of records that it starts from.", as_given, default=REQUIRED
    ),
    gap: Number | None = option(
        "RADII",
        "How far the target lies beyond the detector's edge. Gives the fewest records.",
        as_given,
    ),
    points: int | None = option(
        "N",
        "How many records the attacker sends. Gives the farthest shift, and with ‹gap› also the "
        "fewest retrainings.",
        partial(whole, least=0),
    ),
    rounds: int | None = option(
        "N",
        "The attacker has at most this many retrainings, with a batch of any size in each. "
        "Default: one retraining for each record.",
        whole,
    ),
    sigmas: Number | None = option(
        "K", "The detector accepts the mean ± K standard deviations. Needs ‹distance›.", as_given
    ),
    distance: Number | None = option(
        "SDS", "How many standard deviations the target lies from the mean.", as_given
    ),
    spread: Number | None = option(
        "SQUARED_RADII",
        "For random-out and nearest-out: the stored records' mean squared distance from the "
        "centre. Default: 1.",
        as_given,
    ),
) -> Bound:
    """Prove how many records it takes to poison a detector, without data.

    Numbers are read exactly, as decimals or fractions: 0.07, 5/2, 1e6.

    >>> bound(policy="average-out", window=100, gap=1.5).points.floor
    150
    """
    from poisonbound.families.sphere.bounds.without_data import Learner

    is_fixed = sigmas is None and distance is None
    may_be_empty = is_fixed and policy is Policy.GROW
    size = whole(window, "‹window›", least=0 if may_be_empty else 1, most=MOST_WINDOW)
    if is_fixed:
        return _fixed(Learner(policy, size, _spread(policy, spread)), gap, points, rounds)
    if gap is not None or points is not None or spread is not None:
        raise InputError(
            "‹gap›, ‹points› and ‹spread› are for a fixed radius; "
            "a band takes ‹sigmas› and ‹distance›"
        )
    return _band(policy, size, sigmas, distance, rounds)


def _fixed(learner: "Learner", gap: Number | None, sent: int | None, rounds: int | None) -> Bound:
    if gap is None and sent is None:
        raise InputError("give ‹gap›, ‹points› or both; or ‹sigmas› with ‹distance›")
    beyond = None if gap is None else _at_least(gap, "‹gap›", -1)
    asked = (beyond, sent) if beyond is not None and sent is not None and rounds is None else None
    return Bound(
        f"{_described(learner.policy, learner.window)}, with a fixed radius",
        learner.assumptions(rounds) + ((ANY_BATCHES,) if asked else ()),
        points=None if beyond is None else learner.points(beyond, rounds),
        shift=None if sent is None else learner.shift(sent, rounds),
        asks_rounds=asked is not None,
        rounds=None if asked is None else learner.rounds(*asked),
    )


def _band(
    policy: Policy, window: int, sigmas: Number | None, distance: Number | None, rounds: int | None
) -> Bound:
    from poisonbound.families.sphere.bounds.refitted_radius.band_without_data import band_points

    if sigmas is None or distance is None:
        raise InputError("a band needs both ‹sigmas› and ‹distance›")
    width = exact(sigmas, "‹sigmas›")
    if not LEAST_SIGMAS <= width <= MOST_SIGMAS:
        raise InputError(f"‹sigmas› must lie between 0.001 and {MOST_SIGMAS:,}, not {sigmas}")
    points = band_points(policy, window, width, _at_least(distance, "‹distance›", 0), rounds)
    band = f"{_described(policy, window)}, accepting the mean ± {sigmas} standard deviations"
    return Bound(band, points.assumptions, points)


def _described(policy: Policy, window: int) -> str:
    return f"{policy} ({policy.description}), starting from {window:,} records"


def _spread(policy: Policy, spread: Number | None) -> Fraction:
    if spread is None:
        return Fraction(1)
    if policy not in (Policy.RANDOM_OUT, Policy.NEAREST_OUT):
        raise InputError(f"‹spread› is for random-out and nearest-out, not {policy}")
    return _at_least(spread, "‹spread›", 0)


def _at_least(text: Number, name: str, least: int) -> Fraction:
    number = exact(text, name)
    if number < least:
        raise InputError(f"{name} must be at least {least}, not {text}")
    return number
