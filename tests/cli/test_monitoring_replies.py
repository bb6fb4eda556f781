"""Replies of Prometheus and other monitoring systems, through the commands."""

import json
from pathlib import Path

import numpy as np
import pytest

from poisonbound.features.roles import Roles
from poisonbound.files.reading import Reading
from poisonbound.files.source import read_source
from poisonbound.files.tables import read_table

EXPORTS = Path(__file__).parents[1] / "files" / "exports"
PARTIAL = EXPORTS / "partial-reply.json"
QUICK = ("--quick", "--policy", "average-out")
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
    source = read_source(path, Reading(), Roles())
    for traffic in (source.traffic(), source.groups()[0].traffic()):
        assert (len(traffic.notes), traffic.partial) == (notes, partial)


def test_warnings_reach_the_outputs_of_fit_and_reanchor(command, tmp_path):
    model = tmp_path / "model"
    for arguments in (("fit", PARTIAL, "--out", model), ("reanchor", model, PARTIAL)):
        assert WARNING in command(*arguments).out
        assert WARNING in command(*arguments, "--json").json["input"]["notes"]


def reply(tmp_path, *series):
    result = [
        {
            "metric": {"host": str(place)},
            "values": [[1.7e9 + 60 * n, str(value)] for n, value in enumerate(values)],
        }
        for place, values in enumerate(series)
    ]
    data = {"resultType": "matrix", "result": result}
    (tmp_path / "reply.json").write_text(json.dumps({"status": "success", "data": data}))
    return tmp_path / "reply.json"


def test_a_partial_reply_is_no_list_of_targets(command, tmp_path):
    command("fit", PARTIAL, "--out", tmp_path / "model")
    for arguments in (("audit", PARTIAL), ("certify", tmp_path / "model")):
        refused = command(*arguments, "--targets", PARTIAL)
        assert (refused.status, WARNING in refused.err) == (2, True)


def test_an_empty_reply_still_gives_its_warnings(command, tmp_path):
    path = reply(tmp_path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"warnings": ["store unreachable"]}))
    assert "store unreachable" in command("audit", path).err


def test_promtool_output_is_read_as_series():
    parts = read_source(EXPORTS / "promtool.json", Reading(), Roles()).groups()
    assert [part.traffic().normal.shape for part in parts] == [(294, 1)] * 2


def test_idle_samples_are_gaps(command):
    traffic = read_source(EXPORTS / "idle-nan.json", Reading(), Roles()).traffic()
    assert (len(traffic.normal), traffic.skipped_rows) == (258, 36)
    assert command("audit", EXPORTS / "idle-nan.json", *QUICK).status == 0


STEPS = np.random.default_rng(0).poisson(40, 300)
COUNTERS = {
    "whole": STEPS.cumsum(),
    "restarted": np.r_[STEPS[:150].cumsum(), STEPS[150:].cumsum()] / 7,
    "rare events": (STEPS > 52).cumsum(),
    "sum with a restart": 9 * STEPS.cumsum() + np.r_[STEPS[:150].cumsum(), STEPS[150:].cumsum()],
}


@pytest.mark.parametrize("kind", [*COUNTERS, None])
def test_a_counter_is_refused_and_its_rate_is_not(command, tmp_path, kind):
    model = tmp_path / "model"
    rate = np.diff(COUNTERS.get(kind, COUNTERS["whole"])).clip(0) / 60
    assert command("fit", reply(tmp_path, rate), "--out", model).status == 0
    path = reply(tmp_path, COUNTERS[kind]) if kind else EXPORTS / "counter.json"
    for arguments in (("fit", path, "--out", model), ("reanchor", model, path), ("audit", path)):
        refused = command(*arguments)
        assert (refused.status, "rate(" in refused.err) == (2, True)
    assert command("fit", path, "--out", model, "--number", "value").status == 0


def test_reanchor_never_blends_series(command, tmp_path):
    command("fit", reply(tmp_path, STEPS), "--out", tmp_path / "model")
    refused = command("reanchor", tmp_path / "model", reply(tmp_path, STEPS, STEPS + 99))
    assert (refused.status, "one series" in refused.err) == (2, True)


UNKNOWN = {
    "CloudWatch": {"MetricDataResults": [{"Id": "a", "Timestamps": ["2026"], "Values": [1]}]},
    "CloudWatch statistics": {"Label": "CPU", "Datapoints": []},
    "Datadog": {"status": "ok", "from_date": 1, "series": [{"pointlist": [[1, 2], [3, 4]]}]},
    "Graphite": [{"target": name, "datapoints": [[1.5, 60], [None, 120]]} for name in "ab"],
    "wrapped records": {"count": 2, "rows": [{"cpu": 1}, {"cpu": 2}]},
    "columns": {"cpu": [1, 2], "disk": [3, 4]},
    "pandas": {"cpu": {"0": 1, "1": 2}},
}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("name", UNKNOWN)
def test_an_unknown_export_is_refused_as_such(command, tmp_path, name, indent):
    (tmp_path / "export.json").write_text(json.dumps(UNKNOWN[name], indent=indent))
    refused = command("audit", tmp_path / "export.json")
    assert (refused.status, "JSON export" in refused.err) == (2, True)


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("array", [False, True])
def test_records_may_hold_lists(tmp_path, rows, array):
    records = [{"metric": {"name": "cpu"}, "value": 1.5, "tags": ["a", "b"]}] * rows
    path = tmp_path / "records.json"
    path.write_text(json.dumps(records) if array else "\n".join(map(json.dumps, records)))
    assert read_table(path)["value"].to_list() == [1.5] * rows
