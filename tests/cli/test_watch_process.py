"""watch as a process on a pipe: prompt answers, signals, kills and a second writer."""

import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from subprocess import PIPE

import numpy as np
import polars as pl
import pytest

from poisonbound import hardened, load, save

pytestmark = pytest.mark.skipif(os.name != "posix", reason="these signals are POSIX's")


@pytest.fixture
def model(tmp_path):
    save(hardened(pl.DataFrame({"x": np.random.default_rng(0).normal(size=500)})), tmp_path / "m")
    return tmp_path / "m"


def learned(model):
    with np.load(model) as arrays:
        return json.loads(arrays["header"].tobytes())["sphere"]["learned"]


@contextmanager
def watching(model, *options, prelude=""):
    """A watch that has answered one record."""
    code = f"{prelude}\nfrom poisonbound.cli.main import main\nmain()"
    arguments = [sys.executable, "-c", code, "watch", model, "-", *options]
    process = subprocess.Popen(arguments, stdin=PIPE, stdout=PIPE, stderr=PIPE, bufsize=0)
    with process:
        deadline = threading.Timer(300, process.kill)
        deadline.start()
        try:
            assert ask(process, "x\n0.5")["accepted"]
            yield process
        finally:
            deadline.cancel()
            process.kill()


def ask(process, line):
    process.stdin.write(f"{line}\n".encode())
    return json.loads(process.stdout.readline())


def flood(process):
    def feed():
        with suppress(OSError, ValueError):
            while True:
                process.stdin.write(b"0.5\n-0.5\n" * 100)

    threading.Thread(target=feed, daemon=True).start()


def test_it_answers_at_once_saves_while_idle_and_admits_no_other_writer(model, command, tmp_path):
    (tmp_path / "rows.csv").write_text("x\n1\n2\n4\n")
    (tmp_path / "link").symlink_to(model)
    with watching(model, "--save-every", "0.1") as process:
        assert "quote" in ask(process, '"1')["error"]
        assert ask(process, "99") | {"distance": 0} == {"row": 3, "distance": 0, "accepted": False}
        while learned(model) < 2:
            assert process.poll() is None
            time.sleep(0.05)
        for other in (
            command("watch", tmp_path / "link", tmp_path / "rows.csv"),
            command("reanchor", model, tmp_path / "rows.csv"),
            command("fit", tmp_path / "rows.csv", "--out", model),
        ):
            assert (other.status, "in use" in other.err) == (2, True)
        assert command("certify", model).status == 0
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (0, b"")


def test_termination_saves_just_what_was_answered(model):
    with watching(model, "--save-every", "1000") as process:
        flood(process)
        answered = process.stdout.read(100)
        process.terminate()
        answered += process.stdout.readall()
        assert (process.wait(), process.stderr.read()) == (0, b"")
    assert learned(model) == 1 + answered.count(b"\n") > 1


@pytest.mark.parametrize("reader", ["gone", "stuck"])
def test_it_saves_and_exits_when_nobody_reads(reader, model):
    with watching(model, "--save-every", "1000") as process:
        flood(process)
        process.stdout.read(100)
        if reader == "gone":
            process.stdout.close()
        else:
            time.sleep(0.5)
            process.terminate()
        assert (process.wait(), process.stderr.read()) == (0, b"")
    assert learned(model) > 1


def test_the_model_opens_after_a_kill_at_any_moment(model):
    chance, counts = random.Random(0), [0]
    # With no pause between saves, most kills land inside one.
    prelude = "import poisonbound.monitor.saver as saver; saver.MOST_TIME_SAVING = 1e9"
    for _ in range(4):
        with watching(model, "--save-every", "0", prelude=prelude) as process:
            threading.Timer(chance.uniform(0.1, 0.4), process.kill).start()
            with suppress(OSError, ValueError):
                while ask(process, "0.5"):
                    load(model)
        assert load(model).distance([[0.0]]) < 1
        counts.append(learned(model))
    assert counts == sorted(counts)
    assert counts[-1] > 0
    assert len(list(model.parent.glob(".*.part"))) <= 1


def test_a_full_disk_stops_no_answers_and_leaves_the_last_model(model):
    import resource

    if not hasattr(resource, "prlimit"):
        pytest.skip("it limits the file size of a running process")
    with watching(model, "--save-every", "0") as process:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1000, 1000))
        assert ask(process, "0.5")["accepted"]
        assert b"last saved model is intact" in process.stderr.readline()
        assert ask(process, "0.5")["accepted"]
        process.stdin.close()
        assert (process.wait(), b"cannot write" in process.stderr.read()) == (2, True)
    assert load(model).distance([[0.0]]) < 1


def test_a_real_metric_is_watched_through_a_pipe(public_data, command, tmp_path):
    top, *lines = (
        (public_data / "nab_ec2_request_latency_system_failure.csv").read_text().split("\n")
    )
    start, model = tmp_path / "start.csv", tmp_path / "model"
    start.write_text("\n".join([top, *lines[:1500]]))
    limits = command("fit", start, "--out", model, "--json").json["always_alarms"]["value"]
    rest = "\n".join([top, *lines[1500:]])
    arguments = [sys.executable, "-m", "poisonbound", "watch", model, "-"]
    out = subprocess.run(arguments, input=rest.encode(), stdout=PIPE, check=True).stdout
    rows = pl.read_csv(rest.encode()).hstack(pl.read_ndjson(out))
    outside = rows.filter(~pl.col("value").is_between(limits["below"], limits["above"]))
    assert outside["anomaly"].sum() > 0
    assert not outside["accepted"].any()
    assert rows.filter(anomaly=0)["accepted"].mean() > 0.95
