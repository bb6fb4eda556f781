"""``fit --kind metric``, and the commands that use its model."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from river import checks, datasets

import poisonbound as pb
from poisonbound.adapters.river import MetricDetector as RiverDetector

START = 1_767_571_200  # A Monday.
HERE = Path(__file__).parent


def metric(first, rows, seed=0):
    seconds = START + 300 * np.arange(first, first + rows)
    noise = np.random.default_rng(seed).uniform(-1, 1, rows)
    cpu = (50 + 10 * np.sin(2 * np.pi * seconds / 86400) + noise).round(2)
    return pl.DataFrame(
        {"when": seconds.astype("datetime64[s]").astype("datetime64[ms]"), "cpu": cpu}
    )


@pytest.fixture
def fit(command, tmp_path):
    def call(table, *options):
        table.write_csv(tmp_path / "vetted.csv")
        return command("fit", tmp_path / "vetted.csv", "--out", tmp_path / "model", *options)

    return call


@pytest.fixture
def model(fit, tmp_path):
    assert fit(metric(0, 2016), "--kind", "metric", "--time", "when").status == 0
    return tmp_path / "model"


@pytest.fixture
def watch(command, tmp_path):
    def call(text, *options):
        (tmp_path / "stream").write_text(text)
        outcome = command("watch", tmp_path / "model", tmp_path / "stream", *options)
        return [json.loads(line) for line in outcome.out.splitlines()], outcome.err

    return call


def test_fit_says_what_is_promised_and_what_is_not(fit):
    table = metric(0, 2016).with_columns(pl.col("cpu").clip(40, 60))
    said = " ".join(fit(table, "--kind", "metric", "--time", "when").out.split())
    assert "accepts no cpu above 65 or below 35 without a notice" in said
    assert "always alarms above 290 and below 1.25 in cpu. That covers a drop to 0" in said
    assert "Between the fences nothing is proved" in said
    near_zero = fit(table.with_columns(pl.col("cpu") - 40), "--kind", "metric", "--time", "when")
    assert "A drop to 0 is not covered" in " ".join(near_zero.out.split())


@pytest.mark.parametrize("options", [("--time", "when"), ()])
def test_plain_fit_points_to_this_kind_only_for_one_timed_metric(fit, options):
    assert "--kind metric" in " ".join(fit(metric(0, 300), *options).out.split())
    assert (
        "--kind" not in fit(metric(0, 300).with_columns(disk=pl.col("cpu").reverse()), *options).out
    )
    assert "--kind" not in fit(metric(0, 300).drop("when")).out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "needs --time"),
        (("--time", "when"), "one number column"),
        (("--time", "when", "--ignore", "disk", "--window", "9"), "leave out --window"),
        (("--time", "when", "--ignore", "disk", "--drift-budget", "1"), "leave out --drift-budget"),
    ],
)
def test_fit_refuses_what_it_cannot_use(fit, options, message):
    table = metric(0, 300).with_columns(disk=pl.col("cpu").reverse())
    outcome = fit(table, "--kind", "metric", *options)
    assert (outcome.status, message in outcome.err) == (2, True)


def test_a_flat_series_with_repeated_and_backward_times_is_fitted(fit):
    table = metric(0, 300).with_columns(cpu=7.0)[[*range(300), 5, 5, 2]]
    found = fit(table, "--kind", "metric", "--time", "when", "--json").json
    assert found["fences"] == {"cpu": {"below": 3.5, "above": 12.25}}


def test_watch_agrees_with_python_and_gives_each_reason_once(model, watch):
    detector, stream = pb.load(model), metric(2016, 600)
    stream[list(range(300, 330)), "cpu"] = 0.0
    lines, err = watch(stream.write_csv())
    verdicts = detector.offer(stream["cpu"], stream["when"])
    assert [line["score"] for line in lines] == verdicts.scores.tolist()
    assert [line["row"] for line in lines if line.get("notice")] == [301]
    assert lines[300]["reason"].startswith("cpu is 0, below the lower limit of 1.2")
    assert err == f"row 301 at {lines[300]['time']}: {lines[300]['reason']}\n"
    assert lines[300]["time"].startswith("2026-01-13T01:00:00")
    assert pb.load(model).state.tobytes() == detector.state.tobytes()


def test_an_unreadable_record_gets_its_error_and_is_not_learned(model, watch):
    detector, at = pb.load(model), START + 2016 * 300
    times = ["soon", "", "2026-01-12 00:00 XYZT", "1e300", "2026-13-45", "nan"]
    good = ["2026-01-12T01:00+01:00", "2026-01-12 00:00:00", at, at * 1000]
    lines, _ = watch("when,cpu\n" + "".join(f"{x},50\n" for x in times + good) + f"{at},lots\n")
    assert ["'when'" in line.get("error", "") for line in lines] == [True] * 6 + [False] * 5
    assert lines[-1]["error"] == "column 'cpu' holds 'lots', which is not a number"
    detector.offer([50] * 4, [at] * 4)
    assert pb.load(model).state.tobytes() == detector.state.tobytes()


def test_records_need_their_time(model, watch):
    assert "column 'when' is missing" in watch("cpu\n50\n")[1]
    lines, _ = watch(f'{{"cpu": 50}}\n{{"cpu": 50, "when": {START}}}\n')
    assert [line.get("error") for line in lines] == ["column 'when' is missing", None]
    assert watch(f"{START},50\n", "--header-row", "0")[0][0]["accepted"]


@pytest.mark.parametrize("pattern", ["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%Y%m%d%H%M%S", "%s"])
def test_later_times_are_read_as_the_fitted_ones_were(fit, watch, tmp_path, pattern):
    written = pl.col("when").dt.strftime(pattern)
    fit(metric(0, 3000).with_columns(written), "--kind", "metric", "--time", "when")
    watch(metric(8000, 1).with_columns(written).write_csv())  # The first of February.
    assert pb.load(tmp_path / "model").state["last_time"] == START + 300 * 8000


def test_certify_counts_the_notices_from_the_present_state(model, watch, command):
    def asked():
        targets = [x for value in (70, 100, 1e4, 0) for x in ("--target", value)]
        found = command("certify", model, *targets, "--json").json["findings"]
        return {x["target"]["row"]: (x["notices"], x["points"]["floor"]) for x in found}

    assert asked() == {1: (1, 1), 2: (2, 2), 3: (None, None), 4: (None, None)}
    watch(f"when,cpu\n{START + 2016 * 300},75\n")
    assert asked()[2] == (1, 1)
    assert pb.certify(model, pb.Threat([0])).unreachable
    assert "unreachable" in command("certify", model, "--target", 0).out
    assert "leave out --rounds" in command("certify", model, "--target", 70, "--rounds", 3).err


def test_a_certificate_points_to_a_search_that_this_kind_has(model):
    said = str(pb.certify(model, pb.Threat([75])))
    assert "certify(detector, targets=...)" in said
    assert "audit" not in said
    assert pb.certify(model, targets=[[75]]).findings[0].points.replayed


def test_reanchor_moves_the_limits(model, command, tmp_path):
    metric(3000, 2016).with_columns(pl.col("cpu") + 1000).write_csv(tmp_path / "new.csv")
    assert command("reanchor", model, tmp_path / "new.csv").status == 0
    assert pb.load(model).offer(metric(5016, 1)["cpu"] + 1000, START + 300 * 5016).accepted[0]
    assert (
        "leave out --window" in command("reanchor", model, tmp_path / "new.csv", "--window", 5).err
    )


def test_resuming_is_bit_identical_to_never_stopping(tmp_path):
    rows = metric(0, 7000).with_columns(pl.col("cpu") * (1 + (pl.int_range(7000) % 900 == 899)))
    steady, resumed = (pb.MetricDetector().fit(rows["cpu"][:500], rows["when"][:500]) for _ in "ab")
    scores = []
    for part in (rows[500:501], rows[501:900], rows[900:4999], rows[4999:]):
        pb.save(resumed, tmp_path / "resumed")
        resumed = pb.load(tmp_path / "resumed")
        scores.extend(resumed.offer(part["cpu"], part["when"]).scores)
    assert np.array_equal(scores, steady.offer(rows["cpu"][500:], rows["when"][500:]).scores)
    pb.save(resumed, tmp_path / "resumed")
    pb.save(steady, tmp_path / "steady")
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "steady").read_bytes()


@pytest.mark.parametrize("version", [2, 3])
def test_a_saved_model_with_groups_still_opens_and_continues(version):
    expected = json.loads((HERE / f"format-{version}-metric.json").read_text())
    with pb.watch(pb.load(HERE / f"format-{version}-metric.npz")) as watcher:
        answers = watcher.offer(pl.DataFrame(expected["records"]))
    assert answers.scores == pytest.approx(expected["scores"], rel=1e-9)
    assert [notice.row for notice in answers.notices] == expected["notices"]


def test_a_version_2_model_forgets_each_value_when_it_would_have():
    with np.load(HERE / "format-2-metric.npz") as arrays:
        cells = arrays["cells"].reshape(2, -1, 2)[0]
    state = pb.load(HERE / "format-2-metric.npz")["db"].state[0]
    used = cells[:, 1] >= 0
    assert used.any()
    assert state["block"].tolist() == [500, 288]
    assert state["cells"][used, 1].tolist() == (500 * cells[used, 1] + 4500).tolist()


@pytest.mark.parametrize(
    "edit",
    [
        lambda _, arrays: arrays.update(levels=np.array([0.0, 5.0])),
        lambda _, arrays: arrays.update(cells=np.zeros((3, 2))),
        lambda _, arrays: arrays.update(block=np.array([500.0, 0.0])),
        lambda header, _: header["metric"].update(cell_width=-1),
        lambda header, _: header.update(kind="cube"),
    ],
)
def test_a_state_that_does_not_fit_together_is_refused(model, edit):
    arrays = dict(np.load(model))
    header = json.loads(arrays.pop("header").tobytes())
    edit(header, arrays)
    with model.open("wb") as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    with pytest.raises(ValueError, match="damaged"):
        pb.load(model)


def test_the_adapter_passes_rivers_checks_on_packaged_data(monkeypatch):
    monkeypatch.setattr(datasets, "CreditCard", datasets.Shuttle)
    checks.check_estimator(RiverDetector("f1", "f2", warm_up=100))


def test_the_adapter_is_the_detector():
    rows, adapter = metric(0, 900), RiverDetector("cpu", "when", warm_up=600)
    rows[800, "cpu"], scores, notices = 90, [], []
    for record in rows.to_dicts():
        scores.append(adapter.score_one(record))
        adapter.learn_one(record)
        notices.append(adapter.notice is not None)
    detector = pb.MetricDetector().fit(rows["cpu"][:600], rows["when"][:600])
    verdicts = detector.offer(rows["cpu"][600:], rows["when"][600:])
    assert scores == [0] * 600 + verdicts.scores.tolist()
    assert notices[600:] == verdicts.notice.tolist()
    assert notices[800]
    with pytest.raises(ValueError, match="no 'when'"):
        adapter.learn_one({"cpu": 1})
