"""The genuine records' mean."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from poisonbound.blind.answers import (
    Answer,
    Attacker,
    Estimate,
    as_recorded,
    checked,
    ordered_pair,
    slope,
)
from poisonbound.blind.distributions.univariate import Categorical, Gaussian, Law
from poisonbound.blind.estimators import mean_intervals
from poisonbound.blind.estimators.any_share import across
from poisonbound.blind.estimators.decoy_room import DecoyRoom
from poisonbound.blind.estimators.gaussian_mean import GaussianMean
from poisonbound.blind.estimators.shares import estimate_shares
from poisonbound.blind.estimators.weights import Ranked, Tally
from poisonbound.blind.share_range import Injected, ShareRange
from poisonbound.core.arrays import Vector
from poisonbound.core.choice import Choice
from poisonbound.core.claim import Basis
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import positive, proportion

_MISFIT = "the data do not fit Gaussian records at the stated share, so that was not assumed"


class Family(Choice):
    """What is assumed of the genuine values' law."""

    ANY = "any"
    BERNOULLI = "bernoulli"
    GAUSSIAN = "gaussian"


@dataclass(frozen=True, eq=False)
class _Question:
    ranked: Ranked
    decoys: Law | None
    ends: tuple[float, float]
    minimax: bool

    @cached_property
    def moments(self) -> mean_intervals.Moments:
        return mean_intervals.Moments.of(self.ranked)

    @cached_property
    def room(self) -> DecoyRoom | None:
        return None if self.decoys is None else DecoyRoom.of_values(self.ranked, self.decoys)

    @property
    def bounded(self) -> bool:
        return math.isfinite(self.ends[0])

    @property
    def range_assumption(self) -> str:
        return f"the records are independent, and lie between {self.ends[0]:g} and {self.ends[1]:g}"


def estimate_mean(
    values: ArrayLike,
    injected: Injected,
    *,
    decoys: Law | None = None,
    attacker: str | None = None,
    value_range: tuple[float, float] | None = None,
    family: str | None = None,
    sigma: float | None = None,
    within: tuple[float, float] | None = None,
    level: float = 0.95,
    minimax: bool = False,
    weights: ArrayLike | None = None,
) -> Answer:
    """Estimate the mean of the genuine records.

    Parameters
    ----------
    injected
        The injected share, or a pair that it lies between.
    decoys, attacker
        The decoys' law, or ``attacker="mimic"``. With neither the attacker is arbitrary.
    value_range
        Limits on every value, known beforehand. An arbitrary attacker needs them.
    family
        ``"gaussian"`` uses the mixture's likelihood, which is far sharper if it is true. It is the
        default for a mimic and with `sigma`, the genuine values' known standard deviation.
    within
        Limits on the true mean, known beforehand.
    minimax
        Give the estimate with the least worst-case error, for 0/1 data or an arbitrary attacker.
    weights
        A survey weight for each value. The Gaussian likelihood is then not used.

    Examples
    --------
    >>> from poisonbound.blind import Uniform
    >>> estimate_mean([2.5, 3.5, 4.5, 5.5], injected=0.5, decoys=Uniform(0, 10)).value.estimate
    3.0
    """
    shares, kind = ShareRange.of(injected), Attacker.given(decoys, attacker)
    ranked, level = Ranked.of(checked(values, value_range), weights), proportion(level, "‹level›")
    chosen = _family(family, sigma, kind, decoys, ranked.values)
    recorded = None if decoys is None else as_recorded(decoys, ranked.values)
    ends, possible = ordered_pair(value_range, "‹range›"), ordered_pair(within, "‹within›")
    question = _Question(ranked, recorded, ends, minimax)
    has_likelihood = ranked.weights is None and (kind is Attacker.KNOWN or shares.high < 0.5)
    if chosen is Family.BERNOULLI:
        found = _of_ones(question, shares, level)
    elif chosen is Family.GAUSSIAN and has_likelihood:
        found = _gaussian(question, shares, sigma and positive(sigma, "‹sigma›"), possible, level)
    elif kind is Attacker.KNOWN or question.bounded:
        found = _any_family(question, shares, level)
    else:
        mimic = "with half the records" if ranked.weights is None else "among weighted records"
        raise InputError(
            "one injected value can move a mean anywhere; give ‹range› LOW HIGH, or estimate the "
            "median" + (f" (a mimic {mimic} is as strong)" if attacker else "")
        )
    return found.throughout(lambda each: _clipped(_clipped(each, ends), possible))


def _family(
    name: str | None, sigma: float | None, kind: Attacker, decoys: Law | None, ordered: Vector
) -> Family:
    ones = np.isin(ordered[[0, -1]], (0, 1)).all() and np.isin(ordered, (0, 1)).all()
    coin = isinstance(decoys, Categorical) and decoys.atoms().tolist() == [0, 1]
    if name is not None:
        family = Family.named(name, "‹family›")
    elif sigma is None and ones and (coin or kind is Attacker.MIMIC):
        family = Family.BERNOULLI
    else:
        family = Family.ANY if sigma is None and kind is not Attacker.MIMIC else Family.GAUSSIAN
    if sigma is not None:
        positive(sigma, "‹sigma›")
    if kind is Attacker.ARBITRARY and (family is Family.GAUSSIAN or sigma is not None):
        raise InputError(
            "against an arbitrary attacker, a Gaussian's mean is best estimated by its median; "
            "leave out ‹family› and ‹sigma›, and estimate the median"
        )
    if sigma is not None and family is not Family.GAUSSIAN:
        raise InputError("‹sigma› goes with ‹family› gaussian")
    if family is Family.BERNOULLI and not (ones and (coin or decoys is None)):
        raise InputError("‹family› bernoulli needs values of 0 and 1, and decoys of that kind")
    return family


def _of_ones(question: _Question, shares: ShareRange, level: float) -> Answer:
    found = estimate_shares(
        Tally.of(question.ranked.values.astype(np.int64), 2, question.ranked.weights),
        shares,
        decoys=question.decoys if isinstance(question.decoys, Categorical) else None,
        level=level,
        minimax=question.minimax,
    )
    independent = "the genuine records are independent, and each is 0 or 1"
    found = replace(found, assumptions=(found.assumptions[0], independent, *found.assumptions[2:]))
    return found.throughout(lambda each: replace(each, estimates=each.estimates[1:]))


def _any_family(question: _Question, shares: ShareRange, level: float) -> Answer:
    room, ignoring = question.room, partial(_ignoring, question, level)
    kind, narrow = (Attacker.KNOWN, room.narrow) if room else (Attacker.ARBITRARY, None)
    return across(shares, kind, level, partial(_plain, question), narrow, ignoring=ignoring)


def _ignoring(question: _Question, level: float) -> Answer:
    return _debiased(question, question.decoys or Gaussian(), 0.0, level)


def _plain(question: _Question, injected: float, level: float) -> Answer:
    if question.decoys is not None:
        return _debiased(question, question.decoys, injected, level)
    naive, genuine = question.ranked.mean, 1 - injected
    model = Attacker.ARBITRARY.assumption(injected)
    if not question.bounded:
        value = Estimate(naive, -math.inf, math.inf, naive, 0.0)
        method = "none; ‹range› LOW HIGH would give a proved interval"
        return Answer((value,), level, Basis.PROVED, method, (model,))

    def limits_at(share: float) -> tuple[float, float]:
        return mean_intervals.against_anyone(question.ranked, share, question.ends, level)

    centred = (naive - injected * sum(question.ends) / 2) / genuine
    move = float(abs(slope(limits_at, genuine)).max())
    value = Estimate(centred if question.minimax else naive, *limits_at(genuine), naive, move)
    method = "every mean that some injection could explain"
    assumptions = (model, question.range_assumption, *question.ranked.assumptions)
    return Answer((value,), level, Basis.PROVED, method, assumptions)


def _debiased(question: _Question, decoys: Law, injected: float, level: float) -> Answer:
    sums, genuine, (centre, variance) = question.moments, 1 - injected, decoys.moments()
    if not math.isfinite(variance):
        raise InputError("these decoys have no finite variance; estimate the median instead")
    ends, method = np.array(question.ends), "debiased mean"
    inside = np.diff(decoys.cdf(ends))[0] + decoys.mass(ends)[0]
    if question.bounded and inside >= 1 - 1e-12:
        mixed = mean_intervals.bounded_limits(sums, question.ends, level)
        limits, basis = centre + (mixed - centre) / genuine, Basis.PROVED
        assumption = question.range_assumption
    else:
        tails = mean_intervals.unseen_tails(question.ranked.values, decoys, genuine, sums.count)
        limits = mean_intervals.open_limits(sums, decoys, genuine, level) + tails
        basis, assumption = Basis.ASYMPTOTIC, "the records are independent, with a finite variance"
        if np.isinf(tails).any():
            method += (
                ". A tail is too heavy to limit it on that side; give ‹range› LOW HIGH, or "
                "estimate the median"
            )
    raw = centre + (sums.mean - centre) / genuine
    move = float(slope(lambda share: (sums.mean - centre) / share, genuine))
    return Answer(
        (Estimate(raw, float(limits[0]), float(limits[1]), sums.mean, move, raw),),
        level,
        basis,
        method,
        (Attacker.KNOWN.assumption(injected), assumption, *question.ranked.assumptions),
        question.room.contradictions(injected) if question.room else (),
    )


def _gaussian(
    question: _Question,
    shares: ShareRange,
    sigma: float | None,
    within: tuple[float, float],
    level: float,
) -> Answer:
    if len(question.ranked.values) < 5:
        return _any_family(question, shares, level)
    model = GaussianMean(question.ranked.values, question.decoys, sigma, shares)
    kind = Attacker.MIMIC if question.decoys is None else Attacker.KNOWN
    answer_at = partial(_by_likelihood, question, model, sigma, within)
    ignoring = partial(_ignoring, question, level)
    found = across(shares, kind, level, answer_at, model.narrow, ignoring=ignoring)
    if _MISFIT not in found.contradictions:
        return found
    plain = _any_family(question, shares, level)
    return replace(plain, contradictions=(*plain.contradictions, _MISFIT))


def _by_likelihood(
    question: _Question,
    model: GaussianMean,
    sigma: float | None,
    within: tuple[float, float],
    injected: float,
    level: float,
) -> Answer:
    found, plain = model.at(1 - injected, within, level), _plain(question, injected, level)
    low, high, decoys = found.low, found.high, question.decoys
    if found.scant and decoys is not None:
        low, high = min(low, plain.value.low), max(high, plain.value.high)
    kind = Attacker.MIMIC if decoys is None else Attacker.KNOWN
    whose = "the genuine records" + (" and the mimic's" if decoys is None else "")
    spread = "" if sigma is None else f", with standard deviation {sigma:g}"
    return Answer(
        (Estimate(found.estimate, low, high, plain.value.naive, found.sensitivity),),
        level,
        Basis.OBSERVED if decoys is None else Basis.ASYMPTOTIC,
        f"{'maximum likelihood' if sigma is None else 'posterior mean'}, likelihood-ratio interval",
        (kind.assumption(injected), f"{whose} are Gaussian{spread}"),
        (*plain.contradictions, *[_MISFIT] * found.contradicted),
    )


def _clipped(found: Answer, ends: tuple[float, float]) -> Answer:
    value, notes = found.value, found.contradictions
    if not notes and (value.high < ends[0] or value.low > ends[1]):
        notes = (
            f"the data contradict the stated share or range: the whole interval, around "
            f"{value.estimate:.4g}, lies outside {ends[0]:g} to {ends[1]:g}",
        )
    estimate, low, high = np.clip([value.estimate, value.low, value.high], *ends).tolist()
    clipped = replace(value, estimate=estimate, low=low, high=high)
    return replace(found, estimates=(clipped,), contradictions=notes)
