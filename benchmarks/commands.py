"""The whole command in a process of its own: its time, its peak memory and what it prints."""

import subprocess
import sys
import time
from typing import NamedTuple


class Run(NamedTuple):
    seconds: float
    gigabytes: float
    output: bytes


# A child's peak starts from its parent's size, so the command is started from a small process.
_MEASURE = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[2:], stdout=None if sys.argv[1] else subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def run_command(*arguments: object, keep_output: bool = True) -> Run:
    command = ["keep" * keep_output, sys.executable, "-m", "poisonbound", *map(str, arguments)]
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", _MEASURE, *command], capture_output=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(done.stderr.decode())
    output, _, peak = done.stdout.rstrip().rpartition(b"\n")
    return Run(seconds, int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e9, output)


def best_run(*arguments: object, repeats: int = 2) -> Run:
    """The quickest of several runs."""
    return min(run_command(*arguments) for _ in range(repeats))
