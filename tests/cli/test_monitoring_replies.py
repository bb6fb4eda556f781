"""Replies of Prometheus and other monitoring systems, through the commands."""

import json
from pathlib import Path

import pytest

from poisonbound.cli.reading import ColumnOptions, ReadingOptions, read_input

EXPORTS = Path(__file__).parents[1] / "files" / "exports"
PARTIAL = EXPORTS / "partial-reply.json"
WARNING = "Prometheus warned: partial response: store unreachable"


@pytest.mark.parametrize(
    ("remarks", "notes", "partial"),
    [
        ({}, 0, False),
        ({"warnings": ["store unreachable"]}, 1, True),
        ({"isPartial": True}, 1, True),
        ({"isPartial": False, "infos": ["PromQL info: metric might not be a counter"]}, 1, False),
        ({"warnings": ["PromQL info: metric might not be a counter"]}, 1, False),
    ],
)
def test_warnings_arrive_in_the_traffic(tmp_path, remarks, notes, partial):
    path = tmp_path / "reply.json"
    path.write_text(json.dumps(json.loads(PARTIAL.read_text()) | {"warnings": None} | remarks))
    source = read_input(path, ReadingOptions(), ColumnOptions())
    for traffic in (source.traffic(), source.groups()[0].traffic()):
        assert (len(traffic.notes), traffic.partial) == (notes, partial)


def test_warnings_reach_the_outputs_of_fit_and_reanchor(command, tmp_path):
    model = tmp_path / "model"
    for arguments in (("fit", PARTIAL, "--out", model), ("reanchor", model, PARTIAL)):
        assert WARNING in command(*arguments).out
        assert WARNING in command(*arguments, "--json").json["input"]["notes"]
