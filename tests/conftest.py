"""Fixtures that every test may use, and the choice of tests for `make quick`."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from poisonbound.cli.main import run

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"
QUICK = {
    "auditing": "families",
    "blind": "numpy_numbers privacy reading",
    "bounds": "bound_command grow_floors points_reference proofs_index",
    "cli": "fit_out notation output",
    "detector": "hypersphere",
    "features": "argument_types encoding numerals order times traffic units",
    "files": "embeddings formats influx limits model tables writing",
    "kernel": "pairwise",
    "metric": "fences nab",
    "probing": "wrappers",
    "rules": "checks reference resolving rule_files signals",
    "sources": "page",
}
"""By folder, the test files that take a few seconds at most. Every other test is marked slow."""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    quick = {
        Path(__file__).parent / folder / f"test_{name}.py"
        for folder, names in QUICK.items()
        for name in names.split()
    }
    for item in items:
        if item.path not in quick:
            item.add_marker("slow")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status in (0, 1), self.err
        return json.loads(self.out)


@pytest.fixture
def command(capsys):
    """Run the command line in this process. An internal failure fails the test."""

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        outcome = Outcome(status, *capsys.readouterr())
        assert status != 3, outcome.err
        return outcome

    return call


@pytest.fixture
def public_data():
    """The folder of public data sets, which the project does not ship."""
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return PUBLIC_DATA
