"""A fleet of hosts, each with a week of five-minute samples and a sliding band of 3 sd."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import best_run, run_command
from benchmarks.fleets import fleet
from benchmarks.measuring import Row

HOSTS = 1000
BAND = ("--by", "host", "--time", "time", "--policy", "oldest-out", "--sigmas", 3)
OPTIONS = (*BAND, "--window", "1d", "--target", 75, "--json")


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        paths = {hosts: Path(folder) / f"{hosts}.csv" for hosts in (1, HOSTS // 10, HOSTS)}
        for hosts, path in paths.items():
            fleet(hosts).write_csv(path)
        start = best_run("audit", paths[1], *OPTIONS).seconds
        tenth = run_command("audit", paths[HOSTS // 10], *OPTIONS)
        one = run_command("audit", paths[HOSTS], *OPTIONS)
        two = run_command("audit", paths[HOSTS], *OPTIONS, "--jobs", 2)
    if one.output != two.output:
        raise RuntimeError("two processes gave another document than one")
    each, each_of_few = (
        (one.seconds - start) / (HOSTS - 1),
        (tenth.seconds - start) / (HOSTS // 10 - 1),
    )
    yield Row(
        f"Time a host among {HOSTS:,} ÷ among {HOSTS // 10}, start-up aside",
        each / each_of_few,
        f"{1000 * each:.0f} ms and {1000 * each_of_few:.0f} ms; {one.gigabytes:.2f} GB",
        at_most=1.2,
    )
    yield Row(
        f"{HOSTS:,} hosts on one process ÷ on two, start-up included",
        one.seconds / two.seconds,
        f"{one.seconds:.1f} s and {two.seconds:.1f} s, with the same document",
        at_least=1.6,
    )
