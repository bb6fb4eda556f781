"""Linear regression where some responses were injected. Proofs: docs/proofs/intervals.md."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike

from poisonbound.blind.answers import (
    SURPRISE,
    Answer,
    Attacker,
    Estimate,
    as_recorded,
    checked,
    slope,
)
from poisonbound.blind.distributions.univariate import Gaussian, Law
from poisonbound.blind.estimators.any_share import across
from poisonbound.blind.estimators.decoy_room import DecoyRoom
from poisonbound.blind.estimators.gaussian_fit import (
    RESIDUAL_EDGES,
    SCANT,
    Fitted,
    expected_below,
    fit,
    log_decoy_density,
    mimic_starts,
    misfit_chance,
    sigma_limits,
    with_swaps,
)
from poisonbound.blind.estimators.least_squares import (
    Table,
    band_limits,
    debias,
    debiased_limits,
    proved_limits,
)
from poisonbound.blind.estimators.likelihood import Fits, Line, Model, blended_line
from poisonbound.blind.estimators.likely_shares import ShareProfile, at_likeliest_share
from poisonbound.blind.estimators.weights import EVEN_INJECTION, Ranked, checked_weights
from poisonbound.blind.share_range import Injected, ShareRange
from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.claim import Basis
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import proportion

_DOUBT = 0.02
"""A misfit this unlikely widens the intervals; widening in error costs only precision."""
_EACH = "the features are genuine; each interval holds on its own, not all together"


def estimate_regression(
    design: ArrayLike,
    responses: ArrayLike,
    injected: Injected,
    *,
    decoys: Law | None = None,
    attacker: str | None = None,
    value_range: tuple[float, float] | None = None,
    family: str | None = None,
    level: float = 0.95,
    minimax: bool = False,
    names: Sequence[str] | None = None,
    weights: ArrayLike | None = None,
) -> Answer:
    """Estimate one coefficient for each column of `design`. Add a column of ones for an intercept.

    A mimic draws its responses from a linear model of its own. An arbitrary attacker needs
    `value_range`, the limits on every response. With known decoys, ``family="gaussian"`` vouches
    for Gaussian noise of one size, which narrows the intervals. Against an arbitrary attacker,
    `minimax` gives the fit of least absolute error in place of the naive one.

    `injected` may be a pair that the share lies between. With survey `weights` the fit is weighted
    least squares: `family` is then not used, and a mimic counts as arbitrary.

    >>> from poisonbound.blind import Uniform, inject
    >>> random = np.random.default_rng(0)
    >>> rows = random.uniform(-1, 1, (2000, 1))
    >>> clean = 2 * rows[:, 0] + random.normal(0, 0.2, 2000)
    >>> seen = inject(clean, random.uniform(-5, 5, 2000), 0.5, random).values
    >>> value = estimate_regression(rows, seen, injected=0.5, decoys=Uniform(-5, 5)).value
    >>> round(value.estimate, 1), value.naive < 1.3
    (2.0, True)
    """
    shares, kind = ShareRange.of(injected), Attacker.given(decoys, attacker)
    level, responses = proportion(level, "‹level›"), checked(responses, value_range)
    weights = checked_weights(weights, len(responses))
    table = Table.of(design, responses, names, weights)
    if family and kind is Attacker.ARBITRARY:
        raise InputError("‹family› tells nothing against an arbitrary attacker; leave it out")
    if family not in (None, "gaussian"):
        raise InputError("a regression's ‹family› can only be gaussian; give that, or leave it out")
    if minimax and kind is not Attacker.ARBITRARY:
        raise InputError("a regression's ‹minimax› is for an arbitrary attacker; leave it out")
    over = partial(across, shares, ignoring=partial(_debiased, table, Gaussian(), 0.0, level))
    if decoys is not None:
        law = as_recorded(decoys, responses)
        room = DecoyRoom.of_values(Ranked.of(responses, weights), law)
        likely = family is not None and weights is None
        at = partial(_among_known, table, law, shares, likely)
        at = at if weights is None else partial(_debiased, table, law)
        narrow = partial(_likely_shares, table, law) if likely else room.narrow
        found = over(kind, level, at, narrow)
        found = replace(found, contradictions=room.contradictions(shares.low))
    elif kind is Attacker.MIMIC and shares.high < 0.5 and weights is None:
        at = partial(_among_mimics, table, value_range, shares)
        found = over(kind, level, at, partial(_likely_shares, table, None))
    elif minimax or value_range is not None:
        at = partial(_by_least_deviations if minimax else _against_anyone, table, value_range)
        found = over(Attacker.ARBITRARY, level, at)
    else:
        mimic = "with half the records" if weights is None else "among weighted records"
        raise InputError(
            "one injected response can move a fit anywhere; give ‹range› LOW HIGH"
            + (f" (a mimic {mimic} is as strong)" if attacker else " or ‹decoys›")
        )
    return replace(
        found, assumptions=(*found.assumptions, *[EVEN_INJECTION] * (weights is not None))
    )


def _debiased(table: Table, decoys: Law, injected: float, level: float) -> Answer:
    if not math.isfinite(decoys.moments()[1]):
        raise InputError("with ‹weights›, the decoys need a finite variance")

    def values_at(genuine: float) -> Vector:
        return table.directions @ table.least_squares(debias(table.responses, decoys, genuine))

    limits = debiased_limits(table, 1 - injected, decoys, level)
    noise = "the noise around the clean least-squares fit has a finite variance"
    return Answer(
        _estimates(table, values_at(1 - injected), limits, slope(values_at, 1 - injected)),
        level,
        Basis.ASYMPTOTIC,
        "debiased least squares",
        (Attacker.KNOWN.assumption(injected), noise, _EACH),
    )


def _likely_shares(table: Table, decoys: Law | None, stated: ShareRange, miss: float) -> ShareRange:
    """The stated shares that Gaussian noise allows; all, if the residuals cast doubt on it."""
    model = gaussian_model(table, 1 - stated.middle, decoys)
    starts = _mimic_starts(table, model) if decoys is None else known_starts(table, model, decoys)
    profile = ShareProfile(model, starts, stated)
    doubted = _misfit_chance(profile.model, profile.best, decoys) < _DOUBT
    return stated if doubted else profile.narrow(stated, miss)


def _mimic_starts(table: Table, model: Model) -> Fits:
    return with_swaps(model, mimic_starts(model), table.categories)


def gaussian_model(table: Table, genuine: float, decoys: Law | None) -> Model:
    """The likelihood of Gaussian noise of unknown size."""
    density = None if decoys is None else log_decoy_density(decoys, table.responses)
    sigmas = sigma_limits(np.sort(table.responses), None)
    return Model(
        table.design, table.responses, np.ones(len(table.design)), genuine, density, sigmas
    )


def known_starts(table: Table, model: Model, decoys: Law) -> Fits:
    """Start from debiased and from plain least squares, each with a wide and a narrow noise."""
    centres = [table.least_squares(table.responses)]
    if math.isfinite(decoys.moments()[0]):
        centres.append(table.least_squares(debias(table.responses, decoys, model.genuine)))
    spreads = np.tile([1.0, 0.3, 0.1], len(centres)) * table.responses.std()
    line = Line(np.repeat(centres, 3, axis=0), np.clip(spreads[:, None], *model.sigmas))
    return Fits(line, line)


def _among_known(
    table: Table, decoys: Law, stated: ShareRange, gaussian: bool, injected: float, level: float
) -> Answer:
    genuine = 1 - injected
    model = gaussian_model(table, genuine, decoys)
    found = fit(model, known_starts(table, model, decoys), table.directions, level)
    wider, target = debiased_limits(table, genuine, decoys, level), "the clean least-squares fit"
    likeliest = at_likeliest_share(model, found.best, stated)
    if found.scant or _misfit_chance(*likeliest, decoys) < _DOUBT:
        if not found.scant and math.isfinite(decoys.moments()[1]):
            found = _without_gaussian_noise(table, model, found, decoys)
        method, noise = (
            " widened to debiased least squares",
            "has any distribution with a finite variance",
        )
    elif gaussian:
        wider = np.where(_thin(table, found), wider, found.limits)
        method, noise, target = "", "is Gaussian, of one size", "a linear model"
    else:
        # Mild skew or uneven noise passes the check, and yet moves the fit out of its interval.
        line, sigma = (part[0] for part in found.best.clean)
        reach = float(sigma[0]) * (4 + 40 / math.sqrt(genuine * len(table.design)))
        near = band_limits(table, genuine, decoys, line, reach, level)
        wider = np.where(_thin(table, found), wider, near)
        method = " widened to least squares debiased near the fit"
        noise = f"has any distribution whose tails beyond ±{reach:.3g} do not move its mean"
    ends = np.vstack([found.limits, found.values, wider])
    return Answer(
        _estimates(table, found.values, np.array([ends.min(0), ends.max(0)]), found.sensitivities),
        level,
        Basis.ASYMPTOTIC,
        f"EM, likelihood-ratio intervals{method}",
        (Attacker.KNOWN.assumption(1 - genuine), f"the noise around {target} {noise}", _EACH),
    )


def _thin(table: Table, found: Fitted, least: int = 3 * SCANT) -> Flags:
    """The coefficients that rest on few surely genuine rows, as a rare category's does."""
    sizes = abs(table.influences())
    # Both counts give a category's size. The second is not misled by one far-off feature.
    rows = np.maximum(table.supports(), sizes.sum(axis=1) ** 2 / np.sum(4 * sizes**2, axis=1))
    return np.asarray(rows * found.sure / len(table.design) < least)


def _without_gaussian_noise(table: Table, model: Model, found: Fitted, decoys: Law) -> Fitted:
    """Fit a flexible noise, and move towards the debiased fit as far as the decoys' noise allows.

    The flexible fit varies little but may be biased; the debiased one is the reverse. The weight is
    James and Stein's, so with many records the result is the clean least-squares fit.
    """
    density, (mean, variance) = log_decoy_density(decoys, table.responses), decoys.moments()

    @cache
    def values_at(genuine: float) -> Vector:
        flexible = blended_line(replace(model, genuine=genuine), found.best.clean, density)
        unbiased = table.least_squares(debias(table.responses, decoys, genuine))
        scatter = variance + genuine * np.mean((table.design @ flexible - mean) ** 2)
        noise = (1 - genuine) * scatter / genuine**2 * len(unbiased) / len(table.design)
        weight = 1 - noise / max(np.sum((unbiased - flexible) ** 2), noise, 1e-300)
        return np.asarray(table.directions @ (flexible + weight * (unbiased - flexible)))

    return replace(
        found, values=values_at(model.genuine), sensitivities=slope(values_at, model.genuine)
    )


def _misfit_chance(model: Model, best: Fits, decoys: Law | None) -> float:
    """Compare the residuals with the fit: their law, and whether their size follows a feature."""
    edges, residuals = RESIDUAL_EDGES * best.clean.sigma[0], model.residuals(best.clean)[0]
    seen = np.searchsorted(np.sort(residuals), edges, side="right") / len(residuals)
    shape = misfit_chance(seen, expected_below(model, best, decoys, edges), len(residuals))
    excess = model.expect(best)[1][0] * ((residuals / best.clean.sigma[0]) ** 2 - 1)
    probes = np.column_stack([model.design, model.design**2])
    scores = abs(excess @ probes) / (np.sqrt(np.mean(excess**2) * np.sum(probes**2, 0)) + 1e-300)
    return 2 * min(shape, len(scores) * math.erfc(scores.max() / 2))


def _among_mimics(
    table: Table,
    ends: tuple[float, float] | None,
    stated: ShareRange,
    injected: float,
    level: float,
) -> Answer:
    model = gaussian_model(table, 1 - injected, None)
    found = fit(model, _mimic_starts(table, model), table.directions, level)
    plain = _against_anyone(table, ends, injected, level)
    if _misfit_chance(*at_likeliest_share(model, found.best, stated), None) < SURPRISE:
        note = "the data do not fit two Gaussian lines at the stated share, so that was not assumed"
        return replace(plain, contradictions=(note,))
    noise = "genuine and injected responses are each linear in the features, with Gaussian noise"
    proved = np.array([(each.low, each.high) for each in plain.estimates]).T
    spanned = np.vstack([found.limits, np.where(_thin(table, found, SCANT), proved, found.limits)])
    limits = np.array([spanned.min(axis=0), spanned.max(axis=0)])
    return Answer(
        _estimates(table, found.values, limits, found.sensitivities),
        level,
        Basis.OBSERVED,
        "EM on two lines, likelihood-ratio intervals",
        (Attacker.MIMIC.assumption(injected), noise, _EACH),
    )


def _against_anyone(
    table: Table, ends: tuple[float, float] | None, injected: float, level: float
) -> Answer:
    naive, genuine = table.influences() @ table.responses, 1 - injected
    assumptions = [Attacker.ARBITRARY.assumption(injected), _EACH]

    def limits_at(share: float) -> Matrix:
        if ends is None:
            return np.outer([-np.inf, np.inf], np.ones_like(naive))
        return proved_limits(table, share, ends, level)

    method = "none; ‹range› LOW HIGH would give proved intervals"
    if ends is not None:
        method = "every least-squares fit that some injection could explain"
        assumptions += [
            f"the responses are independent, and lie between {ends[0]:g} and {ends[1]:g}",
            "the target is the least-squares fit of these rows' expected genuine responses",
        ]
    found = _estimates(table, naive, limits_at(genuine), abs(slope(limits_at, genuine)).max(axis=0))
    return Answer(found, level, Basis.PROVED, method, tuple(assumptions))


def _by_least_deviations(
    table: Table, ends: tuple[float, float] | None, injected: float, level: float
) -> Answer:
    """A response moves this fit only by its side of it, however far away it lies."""
    plain = _against_anyone(table, ends, injected, level)
    values = (table.directions @ table.least_deviations()).tolist()
    estimates = tuple(
        replace(each, estimate=min(max(value, each.low), each.high))
        for each, value in zip(plain.estimates, values, strict=True)
    )
    return replace(
        plain, estimates=estimates, method=f"least absolute error. Intervals: {plain.method}"
    )


def _estimates(table: Table, values: Vector, limits: Matrix, moves: Vector) -> tuple[Estimate, ...]:
    naive = table.directions @ table.least_squares(table.responses)
    return tuple(Estimate(*row) for row in np.array([values, *limits, naive, moves]).T.tolist())
