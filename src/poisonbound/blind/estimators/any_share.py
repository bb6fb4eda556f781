"""Intervals that hold for every injected share in a range. Proofs: docs/proofs/intervals.md.

An estimator is written for one exact share, and `across` turns it into one for a range.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from poisonbound.blind.answers import Answer, Attacker, ShareUsed, WhatIf
from poisonbound.blind.share_range import ShareRange
from poisonbound.core.claim import Basis

AnswerAt: TypeAlias = Callable[[float, float], Answer]
"""The answer at one injected share and one level. Its first assumption describes the injection."""
Narrowing: TypeAlias = Callable[[ShareRange, float], ShareRange]
"""The part of a range that the data allow. It loses the true share with the given chance."""

FOR_NARROWING = 0.02
"""The part of an interval's chance to miss that is spent on narrowing the range."""
_STRONGEST_FIRST = [Basis.PROVED, Basis.ASYMPTOTIC, Basis.OBSERVED, Basis.ABSENT]


def across(
    stated: ShareRange,
    attacker: Attacker,
    level: float,
    answer_at: AnswerAt,
    narrow: Narrowing | None = None,
    *,
    ignoring: Callable[[], Answer] | None = None,
) -> Answer:
    """The estimate at the middle of the range, with intervals that span those at both ends.

    `ignoring` is the answer of someone who ignores the injection, if that is not the one at 0.
    """
    allowed, inner = stated, level
    if attacker is Attacker.ARBITRARY:  # Such an attacker may inject less by imitating.
        stated = allowed = replace(stated, low=stated.high, expected=None)
    elif narrow and not stated.is_exact:
        miss = (1 - level) * FOR_NARROWING
        allowed, inner = narrow(stated, miss), level + miss
    shares = (allowed.low, allowed.middle, allowed.high)
    by_share = {share: answer_at(share, inner) for share in dict.fromkeys(shares)}
    found, middle = list(by_share.values()), by_share[allowed.middle]
    return replace(
        middle,
        estimates=tuple(
            replace(own, low=min(x.low for x in each), high=max(x.high for x in each))
            for own, *each in zip(middle.estimates, *(x.estimates for x in found), strict=True)
        ),
        level=level,
        basis=max([*allowed.rests_on, *(x.basis for x in found)], key=_STRONGEST_FIRST.index),
        assumptions=(attacker.assumption(stated), *middle.assumptions[1:]),
        contradictions=found[0].contradictions if all(x.contradictions for x in found) else (),
        share=ShareUsed(stated, allowed, is_upper_limit=attacker is Attacker.ARBITRARY),
        what_if=WhatIf(
            lambda x: answer_at(x, level),
            ignoring or (lambda: answer_at(0.0, level)),
            most=0.5 if attacker is Attacker.MIMIC else 1.0,
        ),
    )
