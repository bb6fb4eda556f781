"""The lines that ``watch`` prints, one for each record."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from poisonbound.core.arrays import Vector
from poisonbound.core.option_names import as_flags
from poisonbound.monitor.watcher import Answers
from poisonbound.report.formatting import plural
from poisonbound.report.layout import paragraph
from poisonbound.report.view import View

_LINE = pl.concat_str(
    pl.lit('{"row": '),
    "row",
    pl.lit(', "distance": '),
    pl.col("distance").cast(pl.String).fill_null("null"),
    pl.lit(', "accepted": '),
    "accepted",
    "error",
    pl.lit("}\n"),
)


class AnswersView(View[Answers]):
    """A summary of a batch. Its records are those of the command's lines."""

    def lines(self) -> Iterator[str]:
        answers = self.result
        rows, accepted = len(answers.distances), int(answers.accepted.sum())
        unread = f" ({len(answers.errors):,} unreadable)" * bool(answers.errors)
        counts = f"{accepted:,} accepted, {rows - accepted:,} rejected{unread}"
        yield f"{plural(rows, 'record')}: {counts}."
        for notice in answers.notices:
            yield from paragraph(f"Row {notice.row}: {notice.text}")

    def document(self) -> dict[str, Any]:
        answers = self.result
        lines = record_lines(answers.first_row, answers.distances, answers.errors).splitlines()
        notices = [notice._asdict() for notice in answers.notices]
        return {"records": [json.loads(line) for line in lines], "notices": notices}

    def frame(self) -> pl.DataFrame:
        answers = self.result
        table = _table(answers.first_row, answers.distances)
        errors = [answers.errors.get(place) for place in range(table.height)]
        return table.with_columns(error=pl.Series(errors, dtype=pl.String))


def _table(first_row: int, distances: Vector) -> pl.DataFrame:
    finite = pl.Series(np.where(np.isfinite(distances), distances, np.nan), nan_to_null=True)
    rows = np.arange(first_row, first_row + len(distances))
    return pl.DataFrame({"row": rows, "distance": finite, "accepted": distances <= 1})


def record_lines(first_row: int, distances: Vector, errors: Mapping[int, str]) -> bytes:
    """JSON Lines for a batch. A distance too large for a float is null, as is an unread one.

    >>> print(record_lines(7, np.array([0.42, np.nan]), {1: "bad"}).decode())
    {"row": 7, "distance": 0.42, "accepted": true}
    {"row": 8, "distance": null, "accepted": false, "error": "bad"}
    <BLANKLINE>
    """
    said = pl.repeat("", len(distances), eager=True)
    if errors:
        places = sorted(errors)
        said = said.scatter(
            places, [f', "error": {json.dumps(as_flags(errors[at]))}' for at in places]
        )
    table = _table(first_row, distances).with_columns(error=said)
    return str(table.select(_LINE.str.join()).item()).encode()
