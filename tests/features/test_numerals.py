import itertools
import math

import polars as pl
import pytest

from poisonbound.core.errors import InputError
from poisonbound.features.numerals import read_number, read_numbers


def one_by_one(cell, mark):
    try:
        value = read_number(cell, mark)
    except InputError:
        return None
    return None if math.isnan(value) else value


@pytest.mark.parametrize("mark", ".,")
def test_a_stream_and_a_table_read_every_cell_alike(mark):
    parts = ["", "0", "12", "345", ".", ",", "-", "+", "e", " ", "_", "inf"]
    cells = sorted({"".join(cell) for cell in itertools.product(parts, repeat=4)})
    together = read_numbers(pl.Series(cells), mark).to_list()
    assert together == [one_by_one(cell, mark) for cell in cells]


@pytest.mark.parametrize(
    ("cell", "point", "comma"),
    [
        ("1.234", 1.234, 1234),
        ("0.234", 0.234, None),
        ("1,234,567", 1234567, None),
        ("1.234,5", None, 1234.5),
        ("12,34.5", None, None),
        ("1,5E-03", None, 0.0015),
        ("1'234", 1234, 1234),
    ],
)
def test_each_mark(cell, point, comma):
    assert (one_by_one(cell, "."), one_by_one(cell, ",")) == (point, comma)
