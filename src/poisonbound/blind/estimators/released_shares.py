"""The shares of categories, from a private release. Proofs: docs/proofs/privacy.md."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from poisonbound.blind.answers import Answer, Attacker, Estimate, slope
from poisonbound.blind.estimators.decoy_room import DecoyRoom
from poisonbound.blind.estimators.shrinking import FEWEST_SHRUNK, shrink
from poisonbound.blind.estimators.weights import Tally
from poisonbound.blind.privacy.release_plan import Mode, Plan
from poisonbound.core.arrays import Vector
from poisonbound.core.claim import Basis
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import proportion

_TOGETHER = "the genuine records are independent; the intervals hold for all categories together"


def estimate_release(
    counts: ArrayLike, plan: Plan, *, level: float = 0.95, names: Sequence[str] | None = None
) -> Answer:
    """Estimate the genuine shares from the counts of a release that followed this plan.

    With four or more categories the estimates are shrunk, which lowers their summed error. The
    intervals come from the unshrunk shares, `raw`, and are widened to hold the estimates.

    >>> from poisonbound.blind import plan_release
    >>> plan = plan_release(2, epsilon=1, mode="add", delta=1e-6)
    >>> round(estimate_release([340, 740], plan).estimates[0].estimate, 9)
    0.3
    """
    tally, level = _tally(counts, plan), proportion(level, "‹level›")
    if plan.mode is Mode.ADD and level < 0.5:
        raise InputError("for added decoys, a ‹level› below 0.5 is not proved; give a higher one")
    keep = plan.keep * (1 - plan.decoys / tally.records)

    def debiased(seen: Vector, keep: float) -> Vector:
        absent, gain = plan.listing_chances(keep)
        return (seen - absent) / gain

    raw = debiased(tally.shares, keep)
    errors = np.sqrt(plan.decoy_variance(raw.clip(0, 1), tally.records - plan.decoys))
    best = shrink(raw, errors)
    moves = slope(
        lambda at: best if at == keep else shrink(debiased(tally.shares, at), errors), keep
    )
    seen = tally.limits((1 - level) / (plan.cells if plan.cells > 2 else 1))
    low, high = debiased(seen, keep).clip(0, 1)
    naive = tally.shares / plan.set_size
    rows = np.array([best, np.minimum(low, best), np.maximum(high, best), naive, moves, raw])
    method = "debiased and shrunk" if plan.cells >= FEWEST_SHRUNK else "debiased"
    return Answer(
        tuple(Estimate(*row) for row in rows.T.tolist()),
        level,
        Basis.PROVED,
        f"{method} shares, with exact binomial limits",
        (_assumption(plan), _TOGETHER),
        _contradictions(tally, plan, keep, names),
    )


def _tally(counts: ArrayLike, plan: Plan) -> Tally:
    """How many of the release's sets list each category. A single value is a set of one."""
    rows = Tally.counted(counts)
    if len(rows.shares) != plan.cells:
        raise InputError(f"give one count for each of the plan's {plan.cells:,} categories")
    sets, spare = divmod(rows.whole, plan.set_size)
    if sets[0, 0] <= plan.decoys:
        raise InputError(f"the release must have more rows than its {plan.decoys:,} decoys")
    if spare.any() or np.any(rows.inside > sets):
        raise InputError(
            f"these counts cannot come from sets of {plan.set_size:,} different categories; "
            "count every row of the release"
        )
    return Tally(rows.inside, sets)


def _assumption(plan: Plan) -> str:
    if plan.mode is Mode.ADD:
        return f"exactly {plan.decoys:,} uniform decoys were added"
    padded = f", and then hidden in a set of {plan.set_size:,} categories" * (plan.set_size > 1)
    return Attacker.KNOWN.assumption(1 - plan.keep) + padded


def _contradictions(
    tally: Tally, plan: Plan, keep: float, names: Sequence[str] | None
) -> tuple[str, ...]:
    """Report a category that is listed less often than if nobody held it."""
    if keep == 1:
        return ()
    chances = np.full(plan.cells, plan.listing_chances(keep)[0] / (1 - keep))
    return DecoyRoom.of_categories(tally, chances, names).contradictions(1 - keep)
