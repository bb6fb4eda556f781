"""The genuine records' mean."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from poisonbound.blind.answers import (
    Answer,
    Attacker,
    Estimate,
    as_recorded,
    checked,
    missing_decoys,
    ordered_pair,
    slope,
)
from poisonbound.blind.distributions.mixture import genuine_share
from poisonbound.blind.distributions.univariate import Categorical, Law
from poisonbound.blind.estimators import mean_intervals
from poisonbound.blind.estimators.gaussian_mean import gaussian_mean
from poisonbound.blind.estimators.shares import estimate_shares
from poisonbound.core.arrays import Vector
from poisonbound.core.choice import Choice
from poisonbound.core.claim import Basis
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import positive, proportion


class Family(Choice):
    """What is assumed of the genuine values' law."""

    ANY = "any"
    BERNOULLI = "bernoulli"
    GAUSSIAN = "gaussian"


@dataclass(frozen=True, eq=False)
class _Question:
    ordered: Vector
    injected: float
    decoys: Law | None
    ends: tuple[float, float]
    level: float
    minimax: bool

    @property
    def bounded(self) -> bool:
        return math.isfinite(self.ends[0])

    @property
    def range_assumption(self) -> str:
        return f"the records are independent, and lie between {self.ends[0]:g} and {self.ends[1]:g}"


def estimate_mean(
    values: ArrayLike,
    injected: float,
    *,
    decoys: Law | None = None,
    attacker: str | None = None,
    value_range: tuple[float, float] | None = None,
    family: str | None = None,
    sigma: float | None = None,
    within: tuple[float, float] | None = None,
    level: float = 0.95,
    minimax: bool = False,
) -> Answer:
    """Estimate the mean of the genuine records.

    Parameters
    ----------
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

    Examples
    --------
    >>> from poisonbound.blind import Uniform
    >>> estimate_mean([2.5, 3.5, 4.5, 5.5], injected=0.5, decoys=Uniform(0, 10)).value.estimate
    3.0
    """
    genuine, kind = genuine_share(injected), Attacker.given(decoys, attacker)
    ordered, level = np.sort(checked(values, value_range)), proportion(level, "‹level›")
    chosen = _family(family, sigma, kind, decoys, ordered)
    recorded = None if decoys is None else as_recorded(decoys, ordered)
    ends, possible = ordered_pair(value_range, "‹range›"), ordered_pair(within, "‹within›")
    question = _Question(ordered, injected, recorded, ends, level, minimax)
    if chosen is Family.BERNOULLI:
        found = _of_ones(question)
    elif chosen is Family.GAUSSIAN and (kind is Attacker.KNOWN or genuine > 0.5):
        found = _by_likelihood(question, sigma and positive(sigma, "‹sigma›"), possible)
    elif kind is Attacker.KNOWN or question.bounded:
        found = _without_family(question)
    else:
        raise InputError(
            "one injected value can move a mean anywhere; give ‹range› LOW HIGH, or estimate the "
            "median" + (" (a mimic with half the records is as strong)" if attacker else "")
        )
    return _clipped(_clipped(found, ends), possible)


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


def _of_ones(question: _Question) -> Answer:
    ones = question.ordered.sum()
    shares = estimate_shares(
        [len(question.ordered) - ones, ones],
        question.injected,
        decoys=question.decoys if isinstance(question.decoys, Categorical) else None,
        level=question.level,
        minimax=question.minimax,
    )
    assumptions = (shares.assumptions[0], "the genuine records are independent, and each is 0 or 1")
    return replace(shares, estimates=shares.estimates[1:], assumptions=assumptions)


def _without_family(question: _Question) -> Answer:
    if question.decoys is not None:
        return _debiased(question, question.decoys)
    naive, genuine = float(question.ordered.mean()), 1 - question.injected
    assumptions = (Attacker.ARBITRARY.assumption(question.injected), question.range_assumption)
    if not question.bounded:
        value = Estimate(naive, -math.inf, math.inf, naive, 0.0)
        return Answer(
            (value,),
            question.level,
            Basis.PROVED,
            "none; ‹range› LOW HIGH would give a proved interval",
            assumptions[:1],
        )

    def limits_at(share: float) -> tuple[float, float]:
        return mean_intervals.against_anyone(question.ordered, share, question.ends, question.level)

    centred = (naive - question.injected * sum(question.ends) / 2) / genuine
    move = float(abs(slope(limits_at, genuine)).max())
    value = Estimate(centred if question.minimax else naive, *limits_at(genuine), naive, move)
    method = "every mean that some injection could explain"
    return Answer((value,), question.level, Basis.PROVED, method, assumptions)


def _debiased(question: _Question, decoys: Law) -> Answer:
    ordered, genuine, (centre, variance) = question.ordered, 1 - question.injected, decoys.moments()
    if not math.isfinite(variance):
        raise InputError("these decoys have no finite variance; estimate the median instead")
    naive, ends = float(ordered.mean()), np.array(question.ends)
    inside = np.diff(decoys.cdf(ends))[0] + decoys.mass(ends)[0]
    if question.bounded and inside >= 1 - 1e-12:
        mixed = mean_intervals.bounded_limits(ordered, question.ends, question.level)
        limits, basis = centre + (mixed - centre) / genuine, Basis.PROVED
        assumption = question.range_assumption
    else:
        limits = mean_intervals.open_limits(ordered, decoys, genuine, question.level)
        basis, assumption = Basis.ASYMPTOTIC, "the records are independent, with a finite variance"
    raw = centre + (naive - centre) / genuine
    move = float(slope(lambda share: (naive - centre) / share, genuine))
    return Answer(
        (Estimate(raw, float(limits[0]), float(limits[1]), naive, move, raw),),
        question.level,
        basis,
        "debiased mean",
        (Attacker.KNOWN.assumption(question.injected), assumption),
        missing_decoys(ordered, decoys, genuine),
    )


def _by_likelihood(question: _Question, sigma: float | None, within: tuple[float, float]) -> Answer:
    genuine, decoys = 1 - question.injected, question.decoys
    found = gaussian_mean(question.ordered, genuine, decoys, sigma, within, question.level)
    plain = _without_family(question)
    if found.contradicted or len(question.ordered) < 5:
        note = "the data do not fit Gaussian records at the stated share, so that was not assumed"
        return replace(plain, contradictions=(*plain.contradictions, *[note] * found.contradicted))
    low, high = found.low, found.high
    if found.scant and decoys is not None:
        low, high = min(low, plain.value.low), max(high, plain.value.high)
    kind = Attacker.MIMIC if decoys is None else Attacker.KNOWN
    whose = "the genuine records" + (" and the mimic's" if decoys is None else "")
    spread = "" if sigma is None else f", with standard deviation {sigma:g}"
    return Answer(
        (Estimate(found.estimate, low, high, plain.value.naive, found.sensitivity),),
        question.level,
        Basis.OBSERVED if decoys is None else Basis.ASYMPTOTIC,
        f"{'maximum likelihood' if sigma is None else 'posterior mean'}, likelihood-ratio interval",
        (kind.assumption(question.injected), f"{whose} are Gaussian{spread}"),
        plain.contradictions,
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
