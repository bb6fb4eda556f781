"""Fetching a history from Prometheus, beside exporting it with promtool and reading the file.

Times are CPU times of the client. The server is the one beside the first promtool on the PATH.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.measuring import Row
from poisonbound.families.rules.audit.layout import Layout
from poisonbound.families.rules.audit.metrics import read_metrics
from poisonbound.families.rules.server.client import connected
from poisonbound.families.rules.server.options import ServerOptions
from poisonbound.families.rules.server.pages import Pager, Query
from poisonbound.files.reading import Reading
from tests.rules.histories import FIRST
from tests.rules.prometheus import start
from tests.rules.promtool import Promtool

SERIES, WEEK = 100, 7 * 1440


def rows() -> Iterator[Row]:
    if not (path := shutil.which("promtool")):
        raise SystemExit("this benchmark needs promtool and prometheus on the PATH")
    times, random = FIRST + 60 * np.arange(WEEK), np.random.default_rng(0)
    series = {f'cpu{{host="{at}"}}': (times, random.normal(20, 1, WEEK)) for at in range(SERIES)}
    end = int(times[-1])
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = start(Promtool.at(path, folder), stack, folder, series).url
        client = stack.enter_context(connected(ServerOptions(url), lambda _: None))

        def export() -> None:
            command = [path, "query", "instant", "-o", "json", f"--time={end}", url, "cpu[7d]"]
            with (folder / "cpu.json").open("w") as file:
                subprocess.run(command, stdout=file, check=True)

        ours = _seconds(lambda: Pager(client, end * 1000).fetch(Query("cpu"), WEEK * 60_000))
        theirs = _seconds(export)
        reading = _seconds(lambda: read_metrics(folder / "cpu.json", Layout(), Reading()))
    yield Row(
        f"Fetching {SERIES * WEEK:,} samples, times faster than promtool and reading its file",
        (theirs + reading) / ours,
        f"{ours:.2f} s against {theirs:.2f} s and {reading:.2f} s",
    )


def _seconds(work: Callable[[], object]) -> float:
    spent = []
    for _ in range(3):
        before = sum(os.times()[:4])
        work()
        spent.append(sum(os.times()[:4]) - before)
    return min(spent)
