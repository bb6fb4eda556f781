"""Fixtures for the tests of alert rules."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.rules.prometheus import start
from tests.rules.promtool import Promtool, binaries


@pytest.fixture(params=binaries() or [None])
def promtool(request, tmp_path):
    """Each promtool in turn. See `tests.rules.promtool`."""
    if request.param is None:
        pytest.skip("promtool is not on the PATH")
    return Promtool.at(request.param, tmp_path)


@pytest.fixture
def direct(monkeypatch):
    """No proxy and no login from the environment of whoever runs the tests."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("POISONBOUND_"):
            monkeypatch.delenv(name)


@pytest.fixture
def prometheus(promtool, direct, tmp_path_factory):
    """Start a real server of each version in turn. See `tests.rules.prometheus.start`."""
    if not Path(promtool.path).with_name("prometheus").exists():
        pytest.skip(f"there is no prometheus beside {promtool.path}")
    with ExitStack() as stack:
        yield lambda *history, **more: start(
            promtool, stack, tmp_path_factory.mktemp("prometheus"), *history, **more
        )
