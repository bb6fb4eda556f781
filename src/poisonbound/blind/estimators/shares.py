"""The shares of categories. Proofs: docs/proofs/intervals.md."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from poisonbound.blind.answers import Answer, Attacker, Estimate, slope
from poisonbound.blind.distributions.counting import minimax_share
from poisonbound.blind.distributions.univariate import Categorical
from poisonbound.blind.estimators.any_share import across
from poisonbound.blind.estimators.decoy_room import DecoyRoom
from poisonbound.blind.estimators.weights import WEIGHTED, Tally
from poisonbound.blind.share_range import Injected, ShareRange
from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import proportion


def estimate_shares(
    counts: ArrayLike | Tally,
    injected: Injected,
    *,
    decoys: Categorical | None = None,
    attacker: str | None = None,
    level: float = 0.95,
    minimax: bool = False,
    names: Sequence[str] | None = None,
) -> Answer:
    """Estimate each category's genuine share from its count. The intervals hold all together.

    Parameters
    ----------
    counts
        The records in each category. For survey weights, give ``Tally.of(cells, k, weights)``.
    injected
        The injected share, or a pair that it lies between.
    decoys, attacker
        The decoys' law. Without it the attacker is arbitrary; so is a mimic, since every law on
        the categories belongs to the data's family.
    minimax
        Give the estimate with the least worst-case squared error, which leans towards equal shares.
    names
        What to call the categories in a report of a contradiction.

    Examples
    --------
    >>> from poisonbound.blind import bernoulli
    >>> yes = estimate_shares([140, 60], injected=0.2, decoys=bernoulli(0.5)).estimates[1]
    >>> round(yes.estimate, 3), round(yes.low, 3), round(yes.high, 3)
    (0.25, 0.172, 0.336)
    """
    tally = counts if isinstance(counts, Tally) else Tally.counted(counts)
    shares, level, cells = ShareRange.of(injected), proportion(level, "‹level›"), len(tally.shares)
    Attacker.given(decoys, attacker)
    if decoys is None:
        return across(shares, Attacker.ARBITRARY, level, partial(_against_anyone, tally, minimax))
    if not isinstance(decoys, Categorical) or len(decoys.chances) != cells:
        raise InputError(f"‹decoys› must give a chance to each of the {cells} categories")
    room = DecoyRoom.of_categories(tally, np.array(decoys.chances), names)
    return across(shares, Attacker.KNOWN, level, partial(_among_known, room, minimax), room.narrow)


def _among_known(room: DecoyRoom, minimax: bool, injected: float, level: float) -> Answer:
    tally, law, naive, genuine = room.seen, room.chances, room.seen.shares, 1 - injected
    raw = _debias(naive, law, genuine)
    best = _minimax(tally, law, genuine) if minimax else onto_simplex(raw)
    low, high = np.clip(_debias(_seen_limits(tally, level), law, genuine), 0, 1)
    moves = slope(lambda share: onto_simplex(_debias(naive, law, share)), genuine)
    rows = np.array([best, np.minimum(low, best), np.maximum(high, best), naive, moves, raw])
    return Answer(
        tuple(Estimate(*row) for row in rows.T.tolist()),
        level,
        tally.basis,
        f"{'minimax' if minimax else 'debiased'} shares, with {_LIMITS[tally.weighted]}",
        (Attacker.KNOWN.assumption(injected), _TOGETHER, *[WEIGHTED] * tally.weighted),
        room.contradictions(injected),
    )


_LIMITS = {False: "exact binomial limits", True: "binomial limits adjusted for the weights"}
_TOGETHER = "the genuine records are independent; the intervals hold for all categories together"


def _seen_limits(tally: Tally, level: float) -> Matrix:
    """Limits on all shares of the mixture at once. Two shares mirror each other."""
    cells = len(tally.shares)
    return tally.limits((1 - level) / (cells if cells > 2 else 1))


def _debias(seen: Vector, law: Vector | float, genuine: float) -> Vector:
    return (seen - (1 - genuine) * law) / genuine


def onto_simplex(point: Vector) -> Vector:
    """The nearest shares that are 0 or more and add up to 1."""
    ordered = np.sort(point)[::-1]
    shift = np.max((np.cumsum(ordered) - 1) / np.arange(1, len(point) + 1))
    return np.asarray(np.clip(point - shift, 0, 1))


def shrinkage(records: int, genuine: float) -> tuple[float, float]:
    """The best factor on the debiased shares' distance from equal shares, under uniform decoys.

    Also its worst risk, as a multiple of 1 − 1/cells.
    """
    noise = 1 / (genuine**2 * records)
    at_corner = noise * (1 - genuine**2)
    factor = 1 / (1 + max(at_corner, 1 / math.sqrt(records)))
    return factor, max(factor**2 * noise, (1 - factor) ** 2 + factor**2 * at_corner)


def _minimax(tally: Tally, law: Vector, genuine: float) -> Vector:
    records, even = round(tally.records), 1 / len(law)
    if len(law) == 2 and (rule := minimax_share(records, genuine, float(law[1]))):
        share = rule.estimates(tally.shares[1:] * records)[0]
        return np.array([1 - share, share])
    factor = shrinkage(records, genuine)[0] if np.ptp(law) == 0 else 1.0
    return onto_simplex(even + factor * (_debias(tally.shares, law, genuine) - even))


def _against_anyone(tally: Tally, minimax: bool, injected: float, level: float) -> Answer:
    seen, naive, genuine = _seen_limits(tally, level), tally.shares, 1 - injected

    def limits_at(share: float) -> Matrix:
        return np.array([_debias(seen[0], 1, share), seen[1] / share]).clip(0, 1)

    best = onto_simplex(_debias(naive, 1 / len(naive), genuine)) if minimax else naive
    moves = abs(slope(limits_at, genuine)).max(axis=0)
    rows = np.array([best, *limits_at(genuine), naive, moves])
    return Answer(
        tuple(Estimate(*row) for row in rows.T.tolist()),
        level,
        tally.basis,
        f"every share that some injection could explain, with {_LIMITS[tally.weighted]}",
        (Attacker.ARBITRARY.assumption(injected), _TOGETHER, *[WEIGHTED] * tally.weighted),
    )
