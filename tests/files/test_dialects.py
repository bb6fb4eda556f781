"""Random tables in random dialects are read right or refused, and what we write reads back."""

import csv
import gzip
import io
import random

import polars as pl

from poisonbound.core.errors import InputError
from poisonbound.files.tables import read_table
from poisonbound.files.writing import write_csv

NAMES = ["bytes", "cpu load", "größe", "rate (1/s)", "host", "p99", "a|b", "size, kB", "x;y"]
WORDS = ["tcp", "Dépôt Nîmes", "a,b", "x; y", 'the "edge"', "#7 west", "two\nlines", "it's", "a|b"]


def random_table(rng):
    rows = rng.choice([1, 2, 3, 8, 40])
    table, places = {}, {}
    for name in rng.sample(NAMES, rng.randint(1, 5)):
        if table and rng.random() < 0.4:
            words = rng.sample(WORDS, 3)
            table[name] = [rng.choice(words) for _ in range(rows)]
            continue
        places[name], size = rng.choice([0, 1, 2, 3, 6]), rng.choice([1, 100, 1e4, 1e7])
        table[name] = [round(rng.uniform(-size / 5, size), places[name]) for _ in range(rows)]
        if len(table) > 1 and rows > 3 and rng.random() < 0.3:
            table[name][rng.randrange(rows)] = None
    return table, places


def random_file(rng, table, places):
    separator, mark = rng.choice([",.", ",.", ";,", ";.", "\t.", "\t,", "|.", ",,"])
    # In a file parted by commas, 1.234 is by convention never a thousand.
    grouping = rng.choice(["", "", ","]) if (separator, mark) != (",", ",") else ""
    signs = str.maketrans(".,", ".," if mark == "." else ",.")

    def cell(name, value):
        if name not in places or value is None:
            return value or ""
        return f"{value:{grouping}.{places[name]}f}".translate(signs)

    rows = [list(table), *([*map(cell, table, row)] for row in zip(*table.values(), strict=True))]
    if rng.random() < 0.2 and len(table) > 1:
        rows.insert(rng.randint(2, len(rows)), rng.choice([[], [""] * len(table)]))
    if rng.random() < 0.3:
        padding = [""] * (len(table) - 1) * rng.randint(0, 1)
        rows = [["Traffic report", *padding], padding, *rows]
    text, ending = io.StringIO(), rng.choice(["\n", "\r\n"])
    if rng.random() < 0.1:
        text.write(f"sep={separator}{ending}")
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(rows)
    data = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(data) if rng.random() < 0.1 else data


def test_random_dialects_are_read_right_or_refused(tmp_path):
    path, refused, trials = tmp_path / "table.csv", 0, 250
    for seed in range(trials):
        rng = random.Random(seed)
        table, places = random_table(rng)
        path.write_bytes(random_file(rng, table, places))
        try:
            read = read_table(path).to_dict(as_series=False)
        except InputError:
            refused += 1
        else:
            assert read == table, (seed, path.read_bytes())
    assert refused < 0.1 * trials


def test_random_exports_read_back(tmp_path):
    path, signs = tmp_path / "attack.csv", "=+-@'\"\t\r\n ,;|#\\é1a"
    for seed in range(60):
        rng = random.Random(seed)
        rows = rng.choice([1, 3, 20])
        frame = pl.DataFrame(
            {
                "round": [float(row) for row in range(rows)],
                "=size": [rng.gauss() * 10.0 ** rng.randint(-30, 30) for _ in range(rows)],
                "path": ["".join(rng.choices(signs, k=rng.randint(1, 6))) for _ in range(rows)],
            }
        )
        write_csv(path, frame.iter_slices(7))
        assert read_table(path, text=["path"]).rows(named=True) == frame.rows(named=True), seed
