"""The lines that ``watch`` prints, one for each record."""

import json
from collections.abc import Mapping

import numpy as np
import polars as pl

from poisonbound.core.arrays import Flags, Vector
from poisonbound.core.option_names import as_flags

_LINE = pl.concat_str(
    pl.lit('{"row": '),
    "row",
    pl.lit(', "distance": '),
    pl.col("distance").fill_nan(None).cast(pl.String).fill_null("null"),
    pl.lit(', "accepted": '),
    "accepted",
    "error",
    pl.lit("}\n"),
)


def record_lines(
    first_row: int, readable: Flags, distances: Vector, errors: Mapping[int, str]
) -> bytes:
    """JSON Lines for a batch. A distance too large for a float is null, as is an unread one.

    >>> print(record_lines(7, np.array([True, False]), np.array([0.42]), {1: "bad"}).decode())
    {"row": 7, "distance": 0.42, "accepted": true}
    {"row": 8, "distance": null, "accepted": false, "error": "bad"}
    <BLANKLINE>
    """
    every = np.full(len(readable), np.nan)
    every[readable] = np.where(np.isfinite(distances), distances, np.nan)
    said = pl.repeat("", len(every), eager=True)
    if errors:
        places = sorted(errors)
        said = said.scatter(
            places, [f', "error": {json.dumps(as_flags(errors[at]))}' for at in places]
        )
    rows = np.arange(first_row, first_row + len(every))
    table = pl.DataFrame({"row": rows, "distance": every, "accepted": every <= 1, "error": said})
    return str(table.select(_LINE.str.join()).item()).encode()
