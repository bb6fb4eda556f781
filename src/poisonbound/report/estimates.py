"""An estimate from data with injected records, as JSON and as lines for a terminal."""

import math
from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR
from typing import TYPE_CHECKING, Any

from poisonbound.blind.answers import Answer, Estimate
from poisonbound.core.claim import Basis
from poisonbound.report.formatting import figure
from poisonbound.report.layout import TextTable, assumed, paragraph, table_lines
from poisonbound.report.view import View

if TYPE_CHECKING:
    import polars as pl

_STANDING = {
    Basis.PROVED: "proved",
    Basis.ASYMPTOTIC: "asymptotic, not proved for this many records",
    Basis.OBSERVED: "measured in simulations, not proved",
}


_KEYS = {"category": "categories", "coefficient": "coefficients"}


class AnswerView(View[Answer]):
    """The estimates, then how far to trust them."""

    def lines(self) -> Iterator[str]:
        answer, of = self.result, self.result.of
        arbitrary, level = bool(of and of.arbitrary), f"{answer.level * 100:.6g}% interval"
        heading = "" if of is None else of.quantity + " of" * (of.quantity not in _KEYS)
        cells = [
            {heading: name} | _cells(value, level, arbitrary)
            for name, value in zip(self._names(), answer.estimates, strict=True)
        ]
        for contradiction in answer.contradictions:
            yield from paragraph(f"Warning: {contradiction}.", style="bad")
        if of and of.quantity not in _KEYS:
            what, ends = f"The {heading} {of.names[0]} among the genuine records", cells[0][level]
            about = f"{what} is about {cells[0]['estimate']} ({level}: {ends})."
            found = f"{what} lies in the range {ends} ({level})." if arbitrary else about
            yield from (*paragraph(found, style="heading"), "")
        title = "Estimates for the genuine records" + (
            f", from {of.rows.used:,} in all" if of else ""
        )
        yield from table_lines(TextTable.of(title, cells, of.rows.notes if of else (), names=1))
        yield ""
        yield from paragraph(f"Method: {answer.method}. The level is {_STANDING[answer.basis]}.")
        moved = "interval" if arbitrary else "estimate"
        yield from paragraph(
            f"Naive ignores the injection. +1% is how far the {moved} moves if one percentage "
            "point more of the records is injected than stated."
        )
        yield from assumed(answer.assumptions)

    def document(self) -> dict[str, Any]:
        answer, of = self.result, self.result.of
        each = dict(zip(self._names(), map(_numbers, answer.estimates), strict=True))
        key = _KEYS.get(of.quantity) if of else "estimates"
        shared = ("level", "basis", "method", "assumptions", "contradictions")
        document: dict[str, Any] = {key: each} if key else dict(*each.values())
        document |= {name: getattr(answer, name) for name in shared}
        if of:
            rows, kinds = of.rows, {"columns": of.kinds} if of.kinds else {}
            read = {"rows": rows.used + rows.skipped, "skipped_rows": rows.skipped}
            document["input"] = {**read, "notes": rows.notes, **kinds}
        return document

    def frame(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame(
            [
                {"name": x} | vars(y)
                for x, y in zip(self._names(), self.result.estimates, strict=True)
            ],
            infer_schema_length=None,
        )

    def _names(self) -> Sequence[str]:
        answer = self.result
        return answer.of.names if answer.of else [*map(str, range(len(answer.estimates)))]


def _numbers(value: Estimate) -> dict[str, float | None]:
    """One estimate's keys. An unlimited end is null."""
    known = {key: number for key, number in vars(value).items() if number is not None}
    return {key: number if math.isfinite(number) else None for key, number in known.items()}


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
