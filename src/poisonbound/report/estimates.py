"""An estimate from data with injected records, as JSON and as lines for a terminal."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from poisonbound.blind.answers import Answer, Estimate
from poisonbound.report import estimate_phrases as phrases
from poisonbound.report.layout import TextTable, assumed, paragraph, table_lines
from poisonbound.report.view import View

if TYPE_CHECKING:
    import polars as pl


class AnswerView(View[Answer]):
    """The estimates, then how far to trust them."""

    def lines(self) -> Iterator[str]:
        answer, of = self.result, self.result.of
        for contradiction in answer.contradictions:
            yield from paragraph(f"Warning: {contradiction}.", style="bad")
        if of and of.quantity not in phrases.KEYS:
            yield from (*paragraph(phrases.headline(answer), style="heading"), "")
        title = "Estimates for the genuine records" + (f", {phrases.rows(of.rows)}" if of else "")
        notes = of.rows.notes if of else ()
        yield from table_lines(TextTable.of(title, phrases.cells(answer), notes, names=1))
        yield ""
        for sentence in (*phrases.shares([answer]), phrases.method(answer), phrases.key(answer)):
            yield from paragraph(sentence)
        yield from assumed(answer.assumptions)

    def document(self) -> dict[str, Any]:
        answer, of = self.result, self.result.of
        each = {name: _numbers(values) for name, values in self._figures()}
        key = phrases.KEYS.get(of.quantity) if of else "estimates"
        shared = ("level", "basis", "method", "assumptions", "contradictions")
        document: dict[str, Any] = {key: each} if key else dict(*each.values())
        document |= {name: getattr(answer, name) for name in shared}
        if share := answer.share:
            ranges = {"stated": share.stated, "allowed": share.allowed}
            document["injected"] = {
                name: [0.0 if share.is_upper_limit else each.low, each.high]
                for name, each in ranges.items()
            }
        if of:
            rows, kinds = of.rows, {"columns": of.kinds} if of.kinds else {}
            read = {"rows": rows.used + rows.skipped, "skipped_rows": rows.skipped}
            weighted = {} if rows.effective is None else {"effective_rows": rows.effective}
            document["input"] = {**read, **weighted, "notes": rows.notes, **kinds}
        return document

    def frame(self) -> "pl.DataFrame":
        import polars as pl

        rows = [{"name": name} | values for name, values in self._figures()]
        return pl.DataFrame(rows, schema_overrides={"raw": pl.Float64}, infer_schema_length=None)

    def page(self) -> str:
        from poisonbound.report.estimate_page import estimates_page

        answer = self.result
        return estimates_page([(None, answer)], None, answer.contradictions, answer.read_from)

    def _figures(self) -> Iterator[tuple[str, dict[str, Any]]]:
        def figures(value: Estimate) -> dict[str, Any]:
            exact = phrases.needs_exact_share(self.result)
            return vars(value) | ({"tolerance": value.tolerance} if exact else {})

        return zip(phrases.names(self.result), map(figures, self.result.estimates), strict=True)


def _numbers(values: dict[str, float | None]) -> dict[str, float | None]:
    """One estimate's keys. An unlimited end is null."""
    known = {key: number for key, number in values.items() if number is not None}
    return {key: number if math.isfinite(number) else None for key, number in known.items()}
