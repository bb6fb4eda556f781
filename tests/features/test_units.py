"""A measurement is a number, whether it has a unit or is a duration."""

from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from poisonbound import Hypersphere, Threat, certify
from poisonbound.core.errors import InputError
from poisonbound.features.encoding import Encoding
from poisonbound.files.tables import read_table

SPELLINGS = {
    "{} °C": "°C",
    "{}℃": "°C",
    "{}%": "%",
    "{}\u00a0%": "%",
    "${}": "$",
    "{} €": "€",
    "EUR {}": "EUR",
    "R$ {}": "R$",
    "{}ms": "ms",
    "{} req/s": "req/s",
    "{} m³/h": "m3/h",
    "{} L/100km": "L/100km",
    "{} deg C": "deg C",
    "{} Мбит/с": "Мбит/с",
}
DURATIONS = [timedelta(seconds=seconds) for seconds in (1.5, 2, 2.5, 2)]
FRAMES = {
    "pandas": pd.DataFrame({"wait": DURATIONS}),
    "pandas in ns": pd.DataFrame({"wait": DURATIONS}).astype("timedelta64[ns]"),
    "pandas objects": pd.DataFrame({"wait": pd.Series(DURATIONS, dtype=object)}),
    "pandas on arrow": pd.DataFrame({"wait": DURATIONS}).astype("duration[ms][pyarrow]"),
    "polars": pl.DataFrame({"wait": DURATIONS}),
    "polars in ms": pl.DataFrame({"wait": DURATIONS}, {"wait": pl.Duration("ms")}),
    "arrow": pa.table({"wait": DURATIONS}),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("source", ["frame", "categories", "point file", "comma file"])
def test_one_unit_throughout_makes_a_number_column(spelling, source, tmp_path):
    numbers = ["20,25", "-3", "1.200,5"] if source == "comma file" else ["20.25", "-3", "1,200.5"]
    table = pl.DataFrame({"x": [spelling.format(number) for number in numbers]})
    if source.endswith("file"):
        table.write_csv(tmp_path / "x.csv")
        table = read_table(tmp_path / "x.csv")
    elif source == "categories":
        table = table.cast(pl.Categorical)
    encoding = Encoding.fit(table)
    assert encoding.features[0].unit == SPELLINGS[spelling]
    assert encoding.encode(table).ravel().tolist() == [20.25, -3, 1200.5]
    for cell in (spelling.format(95), "95", 95):
        assert encoding.encode_record({"x": cell}) == encoding.encode([[cell]]) == 95
    for read in (encoding.encode_record, lambda record: encoding.records([record])):
        with pytest.raises(InputError, match="'95 lb', but the column's unit is"):
            read(["95 lb"])


@pytest.mark.parametrize(
    "cells",
    [
        ["20 °C", "68 °F", "21 °C"],
        ["900 kB", "1.2 MB", "800 kB"],
        ["1.5K", "512", "2K"],
        ["5", "6ms", "7"],
        ["5 mW", "5 MW", "6 mW"],
        ["45s", "1m30s", "2m10s"],
        ["$5", "€5", "$6"],
    ],
)
def test_differing_units_are_refused_by_cell(cells, tmp_path):
    table = pl.DataFrame({"x": cells})
    table.write_csv(tmp_path / "x.csv")
    for read in (lambda: Hypersphere().fit(table), lambda: read_table(tmp_path / "x.csv")):
        with pytest.raises(InputError, match=f"row 2 of column 'x' holds '.?{cells[1][1:]}'"):
            read()


@pytest.mark.parametrize(
    "cells",
    [
        ["2xx", "4xx", "5xx"],
        ["1st", "2nd", "3rd"],
        ["12 Main Street", "7 Elm Road", "3 High Street"],
        ["1.2.3a", "1.2.4b", "1.3.0a"],
        ["3fa9c1", "77b0e2", "1a2b3c"],
        ["m5", "t3", "c6"],
    ],
)
def test_codes_stay_categories(cells):
    assert Encoding.fit(pl.DataFrame({"x": cells})).features[0].kind == "category"


@pytest.mark.parametrize("name", FRAMES)
def test_a_duration_is_a_number_of_seconds(name):
    detector = Hypersphere(radius=2).fit(FRAMES[name])
    assert detector.centroid.tolist() == [2]
    encoding = detector.fitted.encoding
    for other in FRAMES.values():
        assert encoding.encode(other).ravel().tolist() == [1.5, 2, 2.5, 2]
    minute = timedelta(minutes=1), np.timedelta64(60 * 10**9, "ns"), pd.Timedelta("1min"), "60 s"
    floors = {certify(detector, Threat(target={"wait": cell})).floor for cell in (*minute, 60)}
    assert len(floors) == 1
    assert floors.pop() > 0


def test_a_missing_duration_is_refused():
    with pytest.raises(InputError, match="row 2 of column 'wait' is missing"):
        Hypersphere().fit(pd.DataFrame({"wait": [DURATIONS[0], pd.NaT, DURATIONS[1]]}))


@pytest.mark.parametrize("fitted", [["5 ms", "7 ms"], [5.0, 7.0]])
def test_a_duration_is_refused_where_the_unit_is_not_seconds(fitted):
    encoding = Encoding.fit(pl.DataFrame({"wait": fitted}))
    with pytest.raises(InputError, match="are in 's', but the column"):
        encoding.encode(FRAMES["pandas"])
    with pytest.raises(InputError, match="but the column"):
        encoding.encode_record([np.timedelta64(5, "ns")])
