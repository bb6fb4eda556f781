"""``poisonbound bound``: the proved cost of poisoning, from a detector's numbers alone."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Annotated

from cyclopts import Parameter

from poisonbound.cli.arguments import POLICIES
from poisonbound.cli.output import show, show_json
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import exact, whole
from poisonbound.families.sphere.bounds.refitted_radius.band_without_data import band_points
from poisonbound.families.sphere.bounds.without_data import Learner
from poisonbound.families.sphere.choices import Policy
from poisonbound.report.bound import BoundAnswer, document, lines

ANY_BATCHES = "The count of rounds alone allows batches of any size."
MOST_WINDOW = 10**18
LEAST_SIGMAS, MOST_SIGMAS = Fraction(1, 1000), 1000


def bound(
    *,
    policy: Annotated[str, Parameter(help=f"How it retrains: {POLICIES}.")],
    window: str,
    gap: str | None = None,
    points: str | None = None,
    rounds: str | None = None,
    sigmas: str | None = None,
    distance: str | None = None,
    spread: str | None = None,
    json: bool = False,
) -> None:
    """The proved cost of poisoning a detector, without data.

    Numbers are read exactly, as decimals or fractions: 0.07, 5/2, 1e6.

    Parameters
    ----------
    window
        The number of records it starts from.
    gap
        How many radii the target lies beyond the edge. Gives the fewest records.
    points
        The attacker's records. Gives the farthest shift; with --gap, also the fewest retrainings.
    rounds
        At most this many retrainings, with any batch in each. Default: one per record.
    sigmas
        The detector is a band of mean ± this many standard deviations. Needs --distance.
    distance
        How many standard deviations the target lies from the mean.
    spread
        For random-out and nearest-out: the stored points' mean squared distance from the centroid,
        in squared radii. Default: 1.
    json
        Print one JSON document.
    """
    chosen = Policy.named(policy, "--policy")
    deadline = None if rounds is None else whole(rounds, "--rounds")
    is_fixed = sigmas is None and distance is None
    may_be_empty = is_fixed and chosen is Policy.GROW
    size = whole(window, "--window", least=0 if may_be_empty else 1, most=MOST_WINDOW)
    if is_fixed:
        answer = _fixed(Learner(chosen, size, _spread(chosen, spread)), gap, points, deadline)
    elif gap is not None or points is not None or spread is not None:
        raise InputError(
            "--gap, --points and --spread are for a fixed radius; "
            "a band takes --sigmas and --distance"
        )
    else:
        answer = _band(chosen, size, sigmas, distance, deadline)
    with _counts_of_any_size():
        if json:
            show_json(document(answer))
        else:
            show(lines(answer))


def _fixed(
    learner: Learner, gap: str | None, points: str | None, rounds: int | None
) -> BoundAnswer:
    if gap is None and points is None:
        raise InputError("give --gap, --points or both; or --sigmas with --distance")
    beyond = None if gap is None else _at_least(gap, "--gap", -1)
    sent = None if points is None else whole(points, "--points", least=0)
    asked = (beyond, sent) if beyond is not None and sent is not None and rounds is None else None
    return BoundAnswer(
        f"{_described(learner.policy, learner.window)}, with a fixed radius",
        learner.assumptions(rounds) + ((ANY_BATCHES,) if asked else ()),
        points=None if beyond is None else learner.points(beyond, rounds),
        shift=None if sent is None else learner.shift(sent, rounds),
        asks_rounds=asked is not None,
        rounds=None if asked is None else learner.rounds(*asked),
    )


def _band(
    policy: Policy, window: int, sigmas: str | None, distance: str | None, rounds: int | None
) -> BoundAnswer:
    if sigmas is None or distance is None:
        raise InputError("a band needs both --sigmas and --distance")
    width = exact(sigmas, "--sigmas")
    if not LEAST_SIGMAS <= width <= MOST_SIGMAS:
        raise InputError(f"--sigmas must lie between 0.001 and {MOST_SIGMAS:,}, not {sigmas}")
    points = band_points(policy, window, width, _at_least(distance, "--distance", 0), rounds)
    band = f"{_described(policy, window)}, accepting the mean ± {sigmas} standard deviations"
    return BoundAnswer(band, points.assumptions, points)


def _described(policy: Policy, window: int) -> str:
    return f"{policy} ({policy.description}), starting from {window:,} records"


def _spread(policy: Policy, spread: str | None) -> Fraction:
    if spread is None:
        return Fraction(1)
    if policy not in (Policy.RANDOM_OUT, Policy.NEAREST_OUT):
        raise InputError(f"--spread is for random-out and nearest-out, not {policy}")
    return _at_least(spread, "--spread", 0)


def _at_least(text: str, option: str, least: int) -> Fraction:
    number = exact(text, option)
    if number < least:
        raise InputError(f"{option} must be at least {least}, not {text}")
    return number


@contextmanager
def _counts_of_any_size() -> Iterator[None]:
    limit = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    try:
        yield
    finally:
        sys.set_int_max_str_digits(limit)
