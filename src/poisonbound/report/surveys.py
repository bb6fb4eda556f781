"""Estimates for several subgroups or columns, as JSON and as lines for a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from poisonbound.blind.answers import Answer, Answers
from poisonbound.report import estimate_phrases as phrases
from poisonbound.report.layout import TextTable, assumed, paragraph, table_lines
from poisonbound.report.view import View

if TYPE_CHECKING:
    import polars as pl

Parts: TypeAlias = Sequence[tuple[str | None, Answer]]
"""Answers, each after its subgroup."""


class AnswersView(View[Answers]):
    """A table for each column, and once for all of them how far to trust it."""

    def lines(self) -> Iterator[str]:
        parts = list(self.result.each())
        answers = [answer for _, answer in parts]
        for warning in self._warnings():
            yield from paragraph(f"{warning}.", style="bad")
        for own in by_column(parts):
            cells = [phrases.cells(answer) for _, answer in own]
            yield from (*table_lines(table(own, self.result.by, cells, differ(answers))), "")
        for sentence in (*phrases.shares(answers), *methods(answers), phrases.key(answers[0])):
            yield from paragraph(sentence)
        yield from assumed(assumptions(answers))

    def document(self) -> dict[str, Any]:
        """Each part's document is whole, with its own schema number."""
        found = self.result
        parts = {name: part.to_dict() for name, part in (found.groups or found.columns).items()}
        errors = {name: {"error": cause} for name, cause in found.errors.items()}
        return {"groups" if found.groups else "columns": parts | errors}

    def frame(self) -> "pl.DataFrame":
        import polars as pl

        def labelled(group: str | None, answer: Answer) -> pl.DataFrame:
            own = {"group": group, "column": answer.of and answer.of.column}
            labels = [pl.lit(text).alias(name) for name, text in own.items() if text is not None]
            return answer.to_frame().select(*labels, pl.all())

        return pl.concat([labelled(*each) for each in self.result.each()], how="diagonal")

    def page(self) -> str:
        from poisonbound.report.estimate_page import estimates_page

        found = self.result
        return estimates_page(list(found.each()), found.by, self._warnings(), found.read_from)

    def _warnings(self) -> list[str]:
        found = self.result
        errors = [(f"{found.by} {x}" if found.by else x, y) for x, y in found.errors.items()]
        for group, part in found.groups.items():
            inner = part.errors.items() if isinstance(part, Answers) else ()
            errors += [(f"{column}, {found.by} {group}", cause) for column, cause in inner]
        return [
            *(f"Warning: {line}" for line in found.contradictions),
            *(f"Not estimated: {name}: {cause}" for name, cause in errors),
        ]


def by_column(parts: Parts) -> Iterable[Parts]:
    """The answers about each column."""
    columns: dict[str, list[tuple[str | None, Answer]]] = {}
    for group, answer in parts:
        columns.setdefault(answer.of.column if answer.of else "", []).append((group, answer))
    return columns.values()


def differ(answers: Sequence[Answer]) -> bool:
    """Whether they hold for different injected shares."""
    return len({each.share for each in answers}) > 1


def table(
    parts: Parts, by: str | None, cells: Sequence[list[dict[str, str]]], with_shares: bool
) -> TextTable:
    """One column's table, from each subgroup's cells."""
    rows = []
    for (group, answer), own in zip(parts, cells, strict=True):
        first = {"subgroup": group or ""} if by else {}
        last = {"rows": f"{answer.of.rows.used:,}"} if by and answer.of else {}
        if with_shares and answer.share:
            last["injected"] = "up to " * answer.share.is_upper_limit + str(answer.share.allowed)
        rows += [first | row | (last if not place else {}) for place, row in enumerate(own)]
    if (of := parts[0][1].of) is None:
        return TextTable.of("Estimates", rows, (), names=1)
    title = f"{of.column} among the genuine records, {f'by {by}' if by else phrases.rows(of.rows)}"
    return TextTable.of(title, rows, of.rows.notes, names=1 + bool(by))


def methods(answers: Sequence[Answer]) -> list[str]:
    """Each method that was used."""
    return list(dict.fromkeys(map(phrases.method, answers)))


def assumptions(answers: Sequence[Answer]) -> list[str]:
    """Everything that some answer assumes. The first of each answer's is about the injection."""
    injections = list(dict.fromkeys(each.assumptions[0] for each in answers))
    if len(injections) > 2:
        injections = [f"{injections[0]}; likewise in the other rows, with their own shares"]
    return [*injections, *dict.fromkeys(line for x in answers for line in x.assumptions[1:])]
