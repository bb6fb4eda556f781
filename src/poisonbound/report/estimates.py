"""An estimate from data with injected records, as JSON and as lines for a terminal."""

import math
from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR

from poisonbound.blind.answers import Answer, Estimate
from poisonbound.core.claim import Basis
from poisonbound.report.formatting import figure
from poisonbound.report.layout import TextTable, assumed, paragraph, table_lines

_STANDING = {
    Basis.PROVED: "proved",
    Basis.ASYMPTOTIC: "asymptotic, not proved for this many records",
    Basis.OBSERVED: "measured in simulations, not proved",
}


def estimate_document(value: Estimate) -> dict[str, float | None]:
    """One estimate's keys. An unlimited end is null."""
    known = {key: number for key, number in vars(value).items() if number is not None}
    return {key: number if math.isfinite(number) else None for key, number in known.items()}


def answer_document(answer: Answer) -> dict[str, object]:
    """The keys that all of an answer's estimates share."""
    return {
        "level": answer.level,
        "basis": answer.basis,
        "method": answer.method,
        "assumptions": answer.assumptions,
        "contradictions": answer.contradictions,
    }


def answer_lines(
    answer: Answer,
    what: str,
    names: Sequence[str],
    rows: int,
    notes: Sequence[str],
    *,
    interval_first: bool,
) -> Iterator[str]:
    """The table of estimates, then how far to trust it."""
    level = f"{answer.level * 100:.6g}% interval"
    cells = [
        {what: name} | _cells(value, level, interval_first)
        for name, value in zip(names, answer.estimates, strict=True)
    ]
    yield from table_lines(TextTable.of(f"From {rows:,} records", cells, notes, names=1))
    yield ""
    for contradiction in answer.contradictions:
        yield from paragraph(f"Warning: {contradiction}.")
    yield from paragraph(f"Method: {answer.method}. The level is {_STANDING[answer.basis]}.")
    moved = "interval" if interval_first else "estimate"
    yield from paragraph(
        f"Naive ignores the injection. +1% is how far the {moved} moves if one percentage point "
        "more of the records is injected than stated."
    )
    yield from assumed(answer.assumptions)


def _cells(value: Estimate, level: str, interval_first: bool) -> dict[str, str]:
    width, size = value.high - value.low, max(abs(value.low), abs(value.high))
    digits = min(15, max(4, 3 + int(math.log10(size / width)))) if 0 < width < math.inf else 4
    ends = (
        f"{figure(value.low, ROUND_FLOOR, digits)} to {figure(value.high, ROUND_CEILING, digits)}"
    )
    estimate = {"estimate": figure(value.estimate, digits=digits)}
    cells = {level: ends} | estimate if interval_first else estimate | {level: ends}
    cells |= {
        "naive": figure(value.naive, digits=digits),
        "+1%": figure(value.sensitivity, digits=2),
    }
    if value.raw is not None and figure(value.raw, digits=digits) != cells["estimate"]:
        cells["raw"] = figure(value.raw, digits=digits)
    return cells
