"""One table, saved in the ways that people save tables."""

import gzip
import io
import json

import numpy as np
import polars as pl


def table(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "cpu": rng.normal(40, 5, rows).round(2),
            "größe": rng.integers(100, 900, rows).astype(float),
            "site": rng.choice(["Köln", "Zürich; Nord", 'The "Hub", east'], rows),
        }
    )


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def german(frame):
    return frame.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")


WAYS = {
    "clean": lambda frame: frame.write_csv().encode(),
    "byte-order mark": lambda frame: frame.write_csv().encode("utf-8-sig"),
    "utf-16 with tabs": lambda frame: frame.write_csv(separator="\t").encode("utf-16"),
    "german": lambda frame: german(frame).encode("cp1252"),
    "sep line": lambda frame: ("sep=;\r\n" + german(frame)).encode(),
    "title": lambda frame: ("Bericht;;\r\n;;\r\n" + german(frame)).encode(),
    "empty rows": lambda frame: frame.write_csv().replace("\n", "\n\n,,\n").encode(),
    "padded": lambda frame: frame.write_csv(separator="|").replace("|", "| ").encode(),
    "quoted": lambda frame: frame.write_csv(quote_style="always").encode(),
    "index": lambda frame: frame.to_pandas().to_csv().encode(),
    "old mac": lambda frame: frame.write_csv(line_terminator="\r").encode(),
    "no last newline": lambda frame: frame.write_csv().rstrip().encode(),
    "gzip": lambda frame: gzip.compress(frame.write_csv().encode(), mtime=0),
    "json lines": lambda frame: frame.write_ndjson().encode(),
    "json array": lambda frame: frame.write_json().encode(),
    "indented json": lambda frame: json.dumps(frame.to_dicts(), indent=2).encode("utf-16"),
    "gzipped json": lambda frame: gzip.compress(frame.write_json().encode()),
    "gzipped parquet": lambda frame: gzip.compress(written(frame.write_parquet)),
    "gzipped excel": lambda frame: gzip.compress(written(frame.write_excel)),
    "separator after each row": lambda frame: (
        frame.write_csv().replace("\n", ",\n").replace(",\n", "\n", 1).encode()
    ),
    "separator after the header": lambda frame: frame.write_csv().replace("\n", ",\n", 1).encode(),
    "parquet": lambda frame: written(frame.write_parquet),
    "excel": lambda frame: written(frame.write_excel),
}
