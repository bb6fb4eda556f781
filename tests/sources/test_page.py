"""docs/sources.md names every result of both works, and nothing that does not exist."""

import pkgutil
import re
from pathlib import Path

import pytest

from figures.__main__ import FIGURES, FOLDER

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "sources.md").read_text(encoding="utf-8")
ROWS = [
    [cell.strip() for cell in line.strip("|").split(" | ")]
    for table in re.findall(r"Function \| Test \|\n.*\n((?:\|.*\n)+)", PAGE)
    for line in table.splitlines()
]
NUMBERED = {
    "Lemma": "4.1 4.11 4.13 4.21 1",
    "Theorem": "4.6 4.7 4.12 4.14 4.15 4.16 4.18 4.22 1 2",
    "Corollary": "4.8 1.1 1.2 2.1",
    "Proposition": "1 2 3",
    "Algorithm": "4.1",
}


def names(text):
    return re.findall(r"`([^`]+)`", text)


def test_every_numbered_result_has_a_row():
    listed = {row[0].split(":")[0] for row in ROWS}
    assert {f"{kind} {each}" for kind in NUMBERED for each in NUMBERED[kind].split()} <= listed


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[0].split(":")[0])
def test_every_row_has_a_function_and_a_test(row):
    *_, functions, tests = map(names, row)
    assert functions
    assert tests
    for name in functions:
        dotted = name if name.startswith("benchmarks.") else f"poisonbound.{name}"
        assert callable(pkgutil.resolve_name(dotted))


def test_every_named_test_exists():
    code = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    defined = set(re.findall(r"^def (test_\w+)", code, re.MULTILINE))
    assert not {name for row in ROWS for name in names(row[-1])} - defined


def test_every_figure_is_shown_and_small():
    pages = "\n".join(path.read_text(encoding="utf-8") for path in ROOT.glob("docs/*.md"))
    assert set(re.findall(r"\(figures/(.*)\.png\)", pages)) == set(FIGURES)
    assert all((FOLDER / f"{name}.png").stat().st_size < 100_000 for name in FIGURES)
