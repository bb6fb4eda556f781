"""One process, several and a cluster give one answer, whatever becomes of the workers."""

import os
import signal
import threading
import time
from pathlib import Path

import pytest

from benchmarks.fleets import fleet
from poisonbound.auditing import pools
from poisonbound.auditing.workers import Workers

distributed = pytest.importorskip("distributed")
OPTIONS = ("--by", "host", "--time", "time", "--sigmas", 3, "--window", "6h", "--target", 75)
POLICIES = ("--policy", "oldest-out", "--policy", "random-out")


def local_cluster(**options):
    return distributed.LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **options)


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(
        n_workers=2, threads_per_worker=1, scheduler_kwargs={"allowed_failures": 0}
    ) as it:
        yield it


def test_the_document_is_the_same_everywhere_though_a_worker_is_killed(command, tmp_path, cluster):
    fleet(40, 300).write_csv(tmp_path / "fleet.csv")
    line = ("audit", tmp_path / "fleet.csv", *OPTIONS, *POLICIES, "--min-points", 20, "--json")
    alone = command(*line)
    assert len(alone.json["groups"]) == 40
    assert command(*line, "--jobs", 2).out == alone.out

    def kill_midway():
        while len(cluster.scheduler.transition_log) < 150:
            time.sleep(0.005)
        unfinished.append(any(each.processing for each in cluster.scheduler.workers.values()))
        os.kill(cluster.workers[0].pid, signal.SIGKILL)

    unfinished = []
    threading.Thread(target=kill_midway, daemon=True).start()
    assert command(*line, "--scheduler", cluster.scheduler_address).out == alone.out
    assert unfinished == [True]


def dying(folder: Path):
    """Work whose process dies the first time that it meets 7, and every time that it meets 20."""

    def square(number):
        if number == 20 or (number == 7 and not (folder / "died").exists()):
            (folder / "died").touch()
            os._exit(1)
        return number**2

    return square


@pytest.mark.parametrize("where", ["processes", "cluster"])
def test_only_the_item_that_kills_every_worker_has_no_answer(where, cluster, tmp_path):
    workers = Workers(2) if where == "processes" else Workers(scheduler=cluster.scheduler_address)
    answers = sorted(workers.map(dying(tmp_path), range(70)))
    assert answers == [(number, None if number == 20 else number**2) for number in range(70)]


def test_a_scheduler_that_is_gone_is_named(command, tmp_path, monkeypatch):
    with local_cluster(n_workers=0) as closed:
        address = closed.scheduler_address
    monkeypatch.setattr(pools, "CONNECTING_SECONDS", 0.2)
    fleet(2, 100).write_csv(tmp_path / "fleet.csv")
    refused = command("audit", tmp_path / "fleet.csv", *OPTIONS, "--scheduler", address)
    assert refused.status == 2
    assert f"no Dask scheduler answers at {address}" in refused.err
