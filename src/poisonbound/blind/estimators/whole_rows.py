"""Linear regression where whole rows are fake. Method: docs/proofs/whole-rows.md."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from poisonbound.blind.answers import Answer, Attacker, Estimate, as_recorded, checked, slope
from poisonbound.blind.distributions.univariate import Gaussian, Law
from poisonbound.blind.estimators.any_share import across
from poisonbound.blind.estimators.decoy_room import DecoyRoom
from poisonbound.blind.estimators.gaussian_fit import log_decoy_density
from poisonbound.blind.estimators.high_breakdown import remoteness, resistant_fit, sampled
from poisonbound.blind.estimators.least_squares import Table, debiased_limits
from poisonbound.blind.estimators.row_intervals import weighted_limits
from poisonbound.blind.estimators.row_mixture import (
    Blend,
    Records,
    climb,
    expect,
    maximise,
    mistyped,
)
from poisonbound.blind.estimators.weights import Ranked
from poisonbound.blind.share_range import Injected, ShareRange
from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.claim import Basis
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import proportion

_SEARCHED_ROWS = 20_000
_MOST_GROUPS = 3
_SENSITIVITY_STEPS = 4
_HEAVIER_TAILS = 3
"""The intervals allow for doubtful rows being this many times likelier genuine than fitted."""
_LEAST_WEIGHT = 1e-100
_KNOWN = (
    "an injected row's features are fake too, and its response does not depend on them",
    "genuine rows are close to a blend of up to three Gaussian groups; fake features are copied "
    "from them, Gaussian, or uniform",
    "the target is the genuine rows' least-squares fit; each interval holds on its own",
)


def estimate_whole_rows(
    design: ArrayLike,
    responses: ArrayLike,
    injected: Injected,
    *,
    decoys: Law | None = None,
    level: float = 0.95,
    names: Sequence[str] | None = None,
) -> Answer:
    """Estimate one coefficient for each column of `design`, when injected rows are wholly fake.

    With `decoys`, the distribution of the fake responses, each row is weighted by its chance of
    being genuine, and the intervals are asymptotic. Without it the fit is a high-breakdown one,
    which needs a genuine majority and has no intervals.

    >>> from poisonbound.blind import Uniform
    >>> random = np.random.default_rng(0)
    >>> rows = random.normal(size=(1000, 1))
    >>> seen = 2 * rows[:, 0] + random.normal(0, 0.2, 1000)
    >>> rows[:200, 0], seen[:200] = random.uniform(-9, 9, (2, 200))
    >>> value = estimate_whole_rows(rows, seen, injected=0.2, decoys=Uniform(-9, 9)).value
    >>> round(value.estimate, 1), value.naive < 0.5
    (2.0, True)
    """
    shares, level = ShareRange.of(injected), proportion(level, "‹level›")
    table, rows = Table.of(design, checked(responses), names), np.asarray(design, dtype=float)
    plain = partial(_least_squares, table, level)
    if decoys is None:
        if shares.high >= 0.5:
            raise InputError(
                "with half the rows or more, fake rows can pass for the genuine ones; give "
                "‹decoys›, the distribution of their responses"
            )
        at = partial(_against_anyone, table, rows)
        return across(shares, Attacker.ARBITRARY, level, at, ignoring=plain)
    law = as_recorded(decoys, table.responses)
    records = Records.of(rows, table.responses, log_decoy_density(law, table.responses))
    room = DecoyRoom.of_values(Ranked.of(table.responses), law)
    trusted = resistant_fit(rows, table.responses, shares.middle)[1] > 0
    at = partial(_among_known, table, rows, records, (trusted, remoteness(rows) <= 1), names)
    found = across(shares, Attacker.KNOWN, level, at, room.narrow, ignoring=plain)
    return replace(found, contradictions=room.contradictions(shares.low))


def _least_squares(table: Table, level: float) -> Answer:
    values, limits = _values(table), debiased_limits(table, 1.0, Gaussian(), level)
    assumptions = (Attacker.KNOWN.assumption(0.0), _KNOWN[-1])
    estimates = _estimates(table, values, limits, 0 * values)
    return Answer(estimates, level, Basis.ASYMPTOTIC, "least squares", assumptions)


def _against_anyone(table: Table, rows: Matrix, injected: float, level: float) -> Answer:
    values = resistant_fit(rows, table.responses, injected)[0]
    unlimited = np.outer([-math.inf, math.inf], np.ones_like(values))
    return Answer(
        _estimates(table, values, unlimited, 0 * values),
        level,
        Basis.ABSENT,
        "a high-breakdown fit, which fake rows near the genuine ones bias by an unknown amount "
        "(‹decoys› would give intervals)",
        (
            Attacker.ARBITRARY.assumption(injected),
            "an injected row's features are fake too",
            "the genuine rows follow one line; with skewed noise, the fit is nearer to their "
            "median than to their mean",
        ),
    )


def _among_known(
    table: Table,
    rows: Matrix,
    records: Records,
    starts: Sequence[Flags],
    names: Sequence[str] | None,
    injected: float,
    level: float,
) -> Answer:
    if 1 - injected == 1:
        return _least_squares(table, level)
    blend = _likeliest(records, starts, 1 - injected)
    beliefs, groups, rescued = expect(records, blend)[1], len(blend.lines), mistyped(records, blend)

    def weighted(beliefs: Matrix, odds: float = 1) -> Table:
        """The rows, weighted as if each were `odds` times likelier to be genuine."""
        chances = np.where(rescued, 1, beliefs[:groups].sum(axis=0).clip(_LEAST_WEIGHT, 1))
        weights = odds * chances / (1 + (odds - 1) * chances)
        return Table.of(rows, table.responses, names, weights)

    def values_at(genuine: float) -> Vector:
        moved = beliefs
        for _ in range(_SENSITIVITY_STEPS):
            moved = expect(records, maximise(records, moved, genuine))[1]
        return _values(weighted(moved))

    final = weighted(beliefs)
    limits = weighted_limits(final, records, blend, np.where(rescued, 0, beliefs), level)
    shift = _values(weighted(beliefs, _HEAVIER_TAILS)) - _values(final)
    limits += [np.minimum(shift, 0), np.maximum(shift, 0)]
    return Answer(
        _estimates(table, _values(final), limits, slope(values_at, 1 - injected)),
        level,
        Basis.ASYMPTOTIC,
        "EM on whole rows, then least squares weighted by each row's chance of being genuine",
        (Attacker.KNOWN.assumption(injected), *_KNOWN),
    )


def _likeliest(records: Records, starts: Sequence[Flags], genuine: float) -> Blend:
    """Fit one group from each guess at the genuine rows, then split the best fit and go on.

    The last of `starts` marks the rows with ordinary features.
    """
    part = sampled(len(records.responses), _SEARCHED_ROWS)
    some = records.only(part)
    guesses = [np.full(part.sum(), genuine), *(0.9 * each[part] for each in starts)]
    tops = [climb(some, _first_beliefs(x, starts[-1][part]), genuine, 6) for x in guesses]
    single = max(tops, key=lambda top: top[0])[1]
    blend = climb(some, _split(some, single), genuine, 60)[1]
    return blend if part.all() else climb(records, expect(records, blend)[1], genuine, 10)[1]


def _first_beliefs(genuine: Vector, ordinary: Flags) -> Matrix:
    """Remote features are not taken for copies, since they would stretch the genuine cloud."""
    copied = (1 - genuine) * ordinary / 3
    return np.vstack([genuine, copied, *[(1 - genuine - copied) / 2] * 2])


def _split(records: Records, single: Blend) -> Matrix:
    """Beliefs for as many groups as the rows can support, parted by residual and by features."""
    beliefs, columns = expect(records, single)[1], records.regressors.shape[1]
    parameters = (columns + 1) * (records.points.shape[1] + 4) / 2
    groups = int(np.clip(beliefs[0].sum() / (10 * parameters), 1, _MOST_GROUPS))
    places = single.lines[0].scores(records.regressors, records.responses[:, None])[:, 0]
    places += single.clouds[0].scores(records.given, records.points)[:, :1].sum(axis=1)
    edges = np.quantile(
        places, np.arange(1, groups) / groups, weights=beliefs[0], method="inverted_cdf"
    )
    members = np.searchsorted(edges, places) == np.arange(groups)[:, None]
    return np.vstack([members * beliefs[0], members * beliefs[1], beliefs[2:]])


def _values(table: Table) -> Vector:
    return table.directions @ table.least_squares(table.responses)


def _estimates(table: Table, values: Vector, limits: Matrix, moves: Vector) -> tuple[Estimate, ...]:
    rows = np.array([values, *limits, _values(table), moves])
    return tuple(Estimate(*row) for row in rows.T.tolist())
