"""The words and table cells that describe estimates, for a terminal and for a page."""

import math
from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR

from poisonbound.blind.answers import Answer, Estimate, Rows
from poisonbound.core.claim import Basis
from poisonbound.report.formatting import figure

KEYS = {"category": "categories", "coefficient": "coefficients"}
"""The quantities with several values, and their key in JSON."""
_STANDING = {
    Basis.PROVED: "proved",
    Basis.ASYMPTOTIC: "asymptotic, not proved for this many records",
    Basis.OBSERVED: "measured in simulations, not proved",
}
_FARTHEST = 0.1
"""A tolerance is extrapolated from one percentage point, and is not shown beyond this."""


def names(answer: Answer) -> Sequence[str]:
    """A name for each estimate."""
    return answer.of.names if answer.of else [*map(str, range(len(answer.estimates)))]


def interval_name(answer: Answer) -> str:
    """Such as ``95% interval``."""
    return f"{answer.level * 100:.6g}% interval"


def is_arbitrary(answer: Answer) -> bool:
    """Whether the interval matters more than the estimate."""
    return bool(answer.share and answer.share.is_upper_limit)


def needs_exact_share(answer: Answer) -> bool:
    """Whether the intervals rest on one stated share."""
    return bool(answer.share and answer.share.stated.is_exact) and not is_arbitrary(answer)


def headline(answer: Answer) -> str:
    """A mean or a median, in one sentence."""
    (row,), level = cells(answer), interval_name(answer)
    heading, name = next(iter(row.items()))
    what = f"The {heading} {name} among the genuine records"
    if is_arbitrary(answer):
        return f"{what} lies in the range {row[level]} ({level})."
    return f"{what} is about {row['estimate']} ({level}: {row[level]})."


def rows(counted: Rows) -> str:
    """How many records an answer is from."""
    effective = counted.effective and f" (weighted, as precise as {counted.effective:,.0f})"
    return f"from {counted.used:,} in all{effective or ''}"


def cells(answer: Answer) -> list[dict[str, str]]:
    """A table's row for each estimate."""
    of = answer.of
    heading = "" if of is None else of.quantity + " of" * (of.quantity not in KEYS)
    return [
        {heading: name} | value_cells(value, interval_name(answer), is_arbitrary(answer))
        for name, value in zip(names(answer), answer.estimates, strict=True)
    ]


def value_cells(value: Estimate, level: str, interval_first: bool) -> dict[str, str]:
    """One estimate, with enough digits to tell its interval's ends apart."""
    width, size = value.high - value.low, max(abs(value.low), abs(value.high))
    digits = min(15, max(4, 3 + int(math.log10(size / width)))) if 0 < width < math.inf else 4
    ends = (
        f"{figure(value.low, ROUND_FLOOR, digits)} to {figure(value.high, ROUND_CEILING, digits)}"
    )
    estimate = {"estimate": figure(value.estimate, digits=digits)}
    found = {level: ends} | estimate if interval_first else estimate | {level: ends}
    found |= {
        "naive": figure(value.naive, digits=digits),
        "+1%": figure(value.sensitivity, digits=2),
    }
    if value.raw is not None and figure(value.raw, digits=digits) != found["estimate"]:
        found["raw"] = figure(value.raw, digits=digits)
    return found


def method(answer: Answer) -> str:
    """How the intervals were found, and their standing."""
    if answer.basis is Basis.ABSENT:
        return f"Method: {answer.method}. There are no intervals."
    return f"Method: {answer.method}. The level is {_STANDING[answer.basis]}."


def key(answer: Answer) -> str:
    """What the table's last columns mean."""
    return (
        f"Naive ignores the injection. +1% is how far the "
        f"{'interval' if is_arbitrary(answer) else 'estimate'} moves if one percentage point more "
        "of the records is injected than stated."
    )


def shares(answers: Sequence[Answer]) -> Iterator[str]:
    """For which injected shares the intervals hold."""
    used = [each.share for each in answers if each.share and each.basis is not Basis.ABSENT]
    if not used:
        return
    first = used[0]
    if len({(each.stated, each.allowed) for each in used}) > 1:
        yield "Each interval holds for every injected share in its row's range."
        if any(each.allowed != each.stated for each in used):
            yield "Where the data rule out some of the stated shares, the range is narrowed."
    elif first.is_upper_limit:
        yield f"The intervals hold for any injected share up to {first.stated}."
    elif first.stated.is_exact:
        yield _exact_share(first.stated.low, min(x.tolerance for y in answers for x in y.estimates))
    else:
        narrowed = f" The data narrow it to {first.allowed}." * (first.allowed != first.stated)
        yield (
            f"The intervals hold for any injected share from {first.stated}.{narrowed} The "
            f"estimates are for {first.allowed.middle * 100:.4g}%."
        )


def _exact_share(share: float, tolerance: float) -> str:
    points = f"{figure(tolerance * 100, ROUND_FLOOR, 2)} percentage points"
    effect = (
        f"If it is off by about {points}, an interval misses half of the time, and a smaller "
        "error already makes it miss more often."
        if tolerance < _FARTHEST
        else "One percentage point more would hardly move the estimates."
    )
    wider = f"{max(share - 0.05, 0):.4g}:{min(share + 0.05, (1 + share) / 2):.4g}"
    return (
        f"The intervals take the injected share to be exactly {share * 100:.6g}%. {effect} Unless "
        f"you know it exactly, give a range, such as ‹injected={wider}›."
    )
