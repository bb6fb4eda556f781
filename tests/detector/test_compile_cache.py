"""Compiled code answers as Python does, whatever becomes of its cache."""

import errno
import gc
import os
import shutil
import subprocess
import sys

import numba
import pytest

from poisonbound.core import compiling

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")


def triple(number):
    return 3 * number


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(compiling.cache, "CACHE_FOLDER", tmp_path / "cache")
    return tmp_path / "cache"


def is_cached(number=7):
    """Run `triple` as a new process would, and tell whether its code came from the cache."""
    function = compiling.compiled(triple)
    assert function(number) == 3 * number
    return bool(function.stats.cache_hits)


DAMAGE = {
    "emptied": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "overwritten": lambda data: b"garbage",
    "one bit flipped": lambda data: data[:-200] + bytes([data[-200] ^ 1]) + data[-199:],
}


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [("nbc", name) for name in DAMAGE] + [("nbi", name) for name in list(DAMAGE)[:3]],
)
def test_a_damaged_cache_heals(cache, suffix, damage):
    assert (is_cached(), is_cached()) == (False, True)
    [file] = cache.rglob(f"*.{suffix}")
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert (is_cached(), is_cached()) == (False, True)


def test_cached_code_runs_in_a_process_that_never_loads_the_compiler():
    program = (
        "import sys, poisonbound;"
        "poisonbound.Hypersphere().fit([[0.0], [1.0], [3.0]]).offer([[1.0]]);"
        "print('numba.np.arraymath' in sys.modules)"
    )
    command = [sys.executable, "-c", program]
    runs = [subprocess.run(command, check=True, capture_output=True, text=True) for _ in range(2)]
    assert runs[1].stdout == "False\n"


def test_code_for_other_types_is_never_run(cache):
    assert not is_cached(7)
    assert not is_cached(0.5)
    for_integers, for_floats = sorted(cache.rglob("*.nbc"))
    shutil.copy(for_integers, for_floats)
    assert (is_cached(0.5), is_cached(0.5)) == (False, True)


def test_a_folder_that_cannot_be_made_is_bypassed(cache):
    cache.write_text("a file is in the way")
    assert (is_cached(), is_cached()) == (False, False)


def test_a_full_disk_is_bypassed_even_with_a_damaged_index(cache, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert not is_cached()
    next(cache.rglob("*.nbi")).write_bytes(b"garbage")
    monkeypatch.setattr(os, "replace", full)
    assert (is_cached(), is_cached(0.5)) == (False, False)


@compiling.routine
def power_sum(base, extra=1.5):
    return base**2 + base**3 + extra


@compiling.ordered
def cancelled(large, small):
    return (large + small) - large


def call_inner_functions(number):
    return power_sum(number), power_sum(extra=2, base=number), cancelled(1e20 * number, 1.0)


@pytest.mark.parametrize("number", [3, -0.5])
def test_inner_functions_answer_as_python_does(cache, number):
    fresh, cached = (compiling.compiled(call_inner_functions) for _ in range(2))
    assert fresh(number) == cached(number) == call_inner_functions(number)
    assert cached.stats.cache_hits
    assert gc.isenabled()


def test_only_compiling_is_announced(cache):
    notices = []
    with compiling.noticing_compilation(lambda: notices.append(None)):
        assert not is_cached()
        announced = len(notices)
        assert is_cached()
    assert len(notices) == announced > 0
