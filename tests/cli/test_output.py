"""Standard output that is closed, full or narrow gives no traceback."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

BOUND = "bound --policy oldest-out --window 50 --sigmas 3 --distance 10"


def run(output, **environment):
    arguments = [sys.executable, "-m", "poisonbound", *BOUND.split()]
    return subprocess.run(
        arguments, stdout=output, stderr=subprocess.PIPE, text=True, env=os.environ | environment
    )


def test_a_reader_that_has_left_is_no_error():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe:
        done = run(pipe)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no full device")
def test_a_full_disk_is_named():
    with Path("/dev/full").open("w") as full:
        done = run(full)
    assert done.returncode == 2
    assert done.stderr.startswith("error: cannot write the answer")


def test_a_sign_that_the_terminal_lacks_is_spelled_out():
    assert "\\xb1" in run(subprocess.PIPE, PYTHONIOENCODING="ascii").stdout
