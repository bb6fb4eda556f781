"""The lines that ``watch`` prints, one for each record."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from poisonbound.core.option_names import as_flags
from poisonbound.features.quoting import quoted
from poisonbound.monitor.answers import Answers, Notice
from poisonbound.report.formatting import plural
from poisonbound.report.layout import paragraph
from poisonbound.report.view import View

_NEEDS_ESCAPING = r'[^ -~]|["\\]'


class AnswersView(View[Answers]):
    """A summary of a batch. Its records are those of the command's lines."""

    def lines(self) -> Iterator[str]:
        answers = self.result
        rows, accepted = len(answers.scores), int(answers.accepted.sum())
        unread = f" ({len(answers.errors):,} unreadable)" * bool(answers.errors)
        counts = f"{accepted:,} accepted, {rows - accepted:,} rejected{unread}"
        yield f"{plural(rows, 'record')}: {counts}."
        for notice in answers.notices:
            yield from paragraph(f"Row {notice_line(notice)}")

    def document(self) -> dict[str, Any]:
        records = [json.loads(line) for line in record_lines(self.result).splitlines()]
        notices = [
            {key: value for key, value in notice._asdict().items() if value is not None}
            for notice in self.result.notices
        ]
        return {"records": records, "notices": notices}

    def frame(self) -> pl.DataFrame:
        answers = self.result
        rows, reason = len(answers.scores), _spread(_reasons(answers), len(answers.scores))
        return _table(answers).with_columns(
            notice=reason.is_not_null(), reason=reason, error=_spread(answers.errors, rows)
        )


def notice_line(notice: Notice) -> str:
    """A notice for people, from its row's number on.

    >>> notice_line(Notice(7, "cpu is 93.", "2026-01-05 10:00", "web-1"))
    "7, 'web-1' at 2026-01-05 10:00: cpu is 93."
    """
    group = f", {quoted(notice.group)}" if notice.group else ""
    time = f" at {notice.time[:60]}" if notice.time else ""
    return f"{notice.row}{group}{time}: {notice.text}"


def record_lines(answers: Answers) -> bytes:
    """JSON Lines for a batch. A figure too large for a float is null, as is an unread one.

    >>> answers = Answers(7, np.array([0.42, np.nan]), "distance", {1: "bad"}, (), {})
    >>> print(record_lines(answers).decode())
    {"row": 7, "distance": 0.42, "accepted": true}
    {"row": 8, "distance": null, "accepted": false, "error": "bad"}
    <BLANKLINE>
    """
    said = {at: f', "error": {json.dumps(as_flags(why))}' for at, why in answers.errors.items()}
    said |= {
        x: f', "notice": true, "reason": {json.dumps(y)}' for x, y in _reasons(answers).items()
    }
    table = _table(answers).with_columns(said=_spread(said, len(answers.scores)))
    line = pl.concat_str(
        pl.lit('{"row": '),
        "row",
        *(f', "{name}": ' + pl.lit(_as_json(cells)) for name, cells in answers.keys.items()),
        pl.lit(f', "{answers.measure}": '),
        pl.col(answers.measure).cast(pl.String).fill_null("null"),
        pl.lit(', "accepted": '),
        "accepted",
        "said",
        pl.lit("}\n"),
        ignore_nulls=True,
    )
    return str(table.select(line.str.join()).item()).encode()


def _table(answers: Answers) -> pl.DataFrame:
    scores, first = answers.scores, answers.first_row
    finite = pl.Series(np.where(np.isfinite(scores), scores, np.nan), nan_to_null=True)
    figures = {answers.measure: finite, "accepted": answers.accepted}
    return pl.DataFrame({"row": np.arange(first, first + len(scores)), **answers.keys, **figures})


def _reasons(answers: Answers) -> dict[int, str]:
    """The notices by place in the batch. One record may prompt two."""
    reasons: dict[int, str] = {}
    for notice in answers.notices:
        place = notice.row - answers.first_row
        reasons[place] = (
            f"{reasons[place]} Also, {notice.text}" if place in reasons else notice.text
        )
    return reasons


def _spread(texts: Mapping[int, str], rows: int) -> pl.Series:
    column, places = pl.repeat(None, rows, dtype=pl.String, eager=True), sorted(texts)
    return column.scatter(places, [texts[place] for place in places]) if places else column


def _as_json(cells: pl.Series) -> pl.Series:
    """Users' text as JSON strings of ASCII. A record with no text has no such key."""
    strings = '"' + cells + '"'
    if len(odd := cells.str.contains(_NEEDS_ESCAPING).arg_true()):
        strings = strings.scatter(odd, [json.dumps(cell) for cell in cells.gather(odd)])
    return strings
