"""One process, several and a cluster give one answer, whatever becomes of the workers."""

import os
import signal
import threading
import time
from pathlib import Path

import pytest

from benchmarks.fleets import fleet
from poisonbound.auditing import pools, waiting
from poisonbound.auditing.workers import Workers
from poisonbound.core.errors import InputError

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
OPTIONS = ("--by", "host", "--time", "time", "--sigmas", 3, "--window", "6h", "--target", 75)
POLICIES = ("--policy", "oldest-out", "--policy", "random-out")


def local_cluster(**options):
    return distributed.LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **options)


@pytest.fixture(scope="module")
def cluster():
    """It gives a task up at its first death, and waits for a worker however slowly it restarts."""
    settings = {"scheduler.allowed-failures": 0, "deploy.lost-worker-timeout": "1h"}
    with (
        dask.config.set({f"distributed.{name}": value for name, value in settings.items()}),
        local_cluster(n_workers=2, threads_per_worker=1) as started,
    ):
        yield started


def test_the_document_is_the_same_everywhere_though_a_worker_is_killed(command, tmp_path, cluster):
    fleet(20, 300).write_csv(tmp_path / "fleet.csv")
    line = ("audit", tmp_path / "fleet.csv", *OPTIONS, *POLICIES, "--min-points", 20, "--json")
    alone = command(*line)
    assert len(alone.json["groups"]) == 20
    assert command(*line, "--jobs", 2).out == alone.out

    def kill_midway():
        while not any(step.finish == "memory" for step in [*cluster.scheduler.transition_log]):
            time.sleep(0.005)
        unfinished.append(any(each.processing for each in cluster.scheduler.workers.values()))
        os.kill(cluster.workers[0].pid, signal.SIGKILL)

    unfinished = []
    threading.Thread(target=kill_midway, daemon=True).start()
    assert command(*line, "--scheduler", cluster.scheduler_address).out == alone.out
    assert unfinished == [True]


def dying(folder: Path):
    """Work whose process dies the first time that it meets 2, and every time that it meets 5."""

    def square(number):
        if number == 5 or (number == 2 and not (folder / "died").exists()):
            (folder / "died").touch()
            os._exit(1)
        return number**2

    return square


@pytest.mark.parametrize("where", ["processes", "cluster"])
def test_only_the_item_that_kills_every_worker_has_no_answer(where, cluster, tmp_path):
    workers = Workers(2) if where == "processes" else Workers(scheduler=cluster.scheduler_address)
    count = 70 if where == "processes" else 8
    answers = sorted(workers.map(dying(tmp_path), range(count)))
    assert answers == [(number, None if number == 5 else number**2) for number in range(count)]


def test_a_scheduler_that_is_gone_is_named(command, tmp_path, monkeypatch):
    with local_cluster(n_workers=0) as closed:
        address = closed.scheduler_address
    monkeypatch.setattr(pools, "CONNECTING_SECONDS", 0.2)
    fleet(2, 100).write_csv(tmp_path / "fleet.csv")
    refused = command("audit", tmp_path / "fleet.csv", *OPTIONS, "--scheduler", address)
    assert refused.status == 2
    assert f"no Dask scheduler answers at {address}" in refused.err


def test_waiting_for_workers_is_announced_and_ends(command, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv(waiting.TIMEOUT_VARIABLE, "0.1")
    monkeypatch.setattr(waiting, "SECONDS_BETWEEN_CHECKS", 0.05)
    fleet(2, 100).write_csv(tmp_path / "fleet.csv")
    with local_cluster(n_workers=0) as empty:
        address = empty.scheduler_address
        refused = command("audit", tmp_path / "fleet.csv", *OPTIONS, "--scheduler", address)
    assert refused.status == 2
    assert f"{address} has had no workers for 0.1 seconds" in refused.err
    assert caplog.text.count("Waiting up to 0.1 seconds for a Dask worker") == 1


def test_a_slow_worker_is_waited_for_but_not_one_that_has_left(monkeypatch):
    monkeypatch.setenv(waiting.TIMEOUT_VARIABLE, "0.1")
    monkeypatch.setattr(waiting, "SECONDS_BETWEEN_CHECKS", 0.05)
    with local_cluster(n_workers=1, threads_per_worker=1) as small:
        small.wait_for_workers(1)
        answers = Workers(scheduler=small.scheduler_address).map(time.sleep, [0.5, 600])
        assert next(answers) == (0.5, None)
        small.sync(small.workers[0].close, timeout=1)
        with pytest.raises(InputError, match="has had no workers"):
            next(answers)
