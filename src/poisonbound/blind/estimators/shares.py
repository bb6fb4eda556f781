"""The shares of categories. Proofs: docs/proofs/intervals.md."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from poisonbound.blind.answers import SURPRISE, Answer, Attacker, Estimate, at_most, slope
from poisonbound.blind.distributions.counting import minimax_share
from poisonbound.blind.distributions.mixture import genuine_share
from poisonbound.blind.distributions.univariate import Categorical
from poisonbound.blind.privacy.release_plan import Mode, Plan
from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.claim import Basis
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import proportion


def estimate_shares(
    counts: ArrayLike,
    injected: float,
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
    tally, genuine, level = _tally(counts), genuine_share(injected), proportion(level, "‹level›")
    Attacker.given(decoys, attacker)
    seen = _binomial_limits(tally, (1 - level) / (len(tally) if len(tally) > 2 else 1))
    if decoys is None:
        return _against_anyone(tally, seen, genuine, level, minimax)
    if not isinstance(decoys, Categorical) or len(decoys.chances) != len(tally):
        raise InputError(f"‹decoys› must give a chance to each of the {len(tally)} categories")
    law, naive = np.array(decoys.chances), tally / tally.sum()
    raw = _debias(naive, law, genuine)
    best = _minimax(tally, law, genuine) if minimax else onto_simplex(raw)
    low, high = np.clip(_debias(seen, law, genuine), 0, 1)
    moves = slope(lambda share: onto_simplex(_debias(naive, law, share)), genuine)
    rows = np.array([best, np.minimum(low, best), np.maximum(high, best), naive, moves, raw])
    return Answer(
        tuple(Estimate(*row) for row in rows.T.tolist()),
        level,
        Basis.PROVED,
        f"{'minimax' if minimax else 'debiased'} shares, with exact binomial limits",
        (Attacker.KNOWN.assumption(injected), _TOGETHER),
        _contradictions(tally, raw, (1 - genuine) * law, names),
    )


_TOGETHER = "the genuine records are independent; the intervals hold for all categories together"


def estimate_release(
    counts: ArrayLike, plan: Plan, *, level: float = 0.95, names: Sequence[str] | None = None
) -> Answer:
    """Estimate the genuine shares from the counts of a release that followed this plan.

    >>> from poisonbound.blind import plan_release
    >>> plan = plan_release(2, epsilon=1, mode="add", delta=1e-6)
    >>> round(estimate_release([340, 740], plan).estimates[0].estimate, 9)
    0.3
    """
    total = _tally(counts).sum()
    if total <= plan.decoys:
        raise InputError(f"the release must have more rows than its {plan.decoys:,} decoys")
    added = plan.mode is Mode.ADD
    if added and proportion(level, "‹level›") < 0.5:
        raise InputError("for added decoys, a ‹level› below 0.5 is not proved; give a higher one")
    injected = plan.decoys / total if added else 1 - plan.keep
    uniform = Categorical((1 / plan.cells,) * plan.cells)
    found = estimate_shares(counts, injected, decoys=uniform, level=level, names=names)
    if not added:
        return found
    assumptions = (f"exactly {plan.decoys:,} uniform decoys were added", _TOGETHER)
    return replace(found, assumptions=assumptions)


def _tally(counts: ArrayLike) -> Vector:
    tally = np.asarray(counts, dtype=float)
    if tally.ndim != 1 or len(tally) < 2:
        raise InputError("shares need the counts of two or more categories")
    if not (np.all(tally >= 0) and 0 < tally.sum() < math.inf) or np.any(tally % 1):
        raise InputError("counts must be whole numbers, 0 or more, and not all 0")
    return tally


def _binomial_limits(tally: Vector, miss: float) -> Matrix:
    """Clopper–Pearson limits, changed at a count of 1 so that the chances need not be equal."""
    total = tally.sum()

    def lower(counts: Vector) -> Vector:
        exact = betaincinv(np.maximum(counts, 1), total - counts + 1, miss / 2)
        return np.asarray(np.where(counts <= 1, counts * miss / 2 / total, exact))

    return np.array([lower(tally), 1 - lower(total - tally)])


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


def _minimax(tally: Vector, law: Vector, genuine: float) -> Vector:
    records, even = int(tally.sum()), 1 / len(tally)
    if len(tally) == 2 and (rule := minimax_share(records, genuine, float(law[1]))):
        share = rule.estimates(tally[1:])[0]
        return np.array([1 - share, share])
    factor = shrinkage(records, genuine)[0] if np.ptp(law) == 0 else 1.0
    return onto_simplex(even + factor * (_debias(tally / records, law, genuine) - even))


def _against_anyone(
    tally: Vector, seen: Matrix, genuine: float, level: float, minimax: bool
) -> Answer:
    def limits_at(share: float) -> Matrix:
        return np.array([_debias(seen[0], 1, share), seen[1] / share]).clip(0, 1)

    naive = tally / tally.sum()
    best = onto_simplex(_debias(naive, 1 / len(tally), genuine)) if minimax else naive
    moves = abs(slope(limits_at, genuine)).max(axis=0)
    rows = np.array([best, *limits_at(genuine), naive, moves])
    return Answer(
        tuple(Estimate(*row) for row in rows.T.tolist()),
        level,
        Basis.PROVED,
        "every share that some injection could explain, with exact binomial limits",
        (Attacker.ARBITRARY.assumption(1 - genuine), _TOGETHER),
    )


def _contradictions(
    tally: Vector, raw: Vector, due: Vector, names: Sequence[str] | None
) -> tuple[str, ...]:
    total = int(tally.sum())
    return tuple(
        f"the data contradict the stated share: {names[cell] if names else cell!r} has "
        f"{tally[cell]:,.0f} of {total:,} records, where the decoys alone should give about "
        f"{due[cell] * total:,.0f}; its debiased share is {raw[cell]:.4g}"
        for cell in np.flatnonzero(at_most(tally, total, due) * len(tally) <= SURPRISE).tolist()
    )
