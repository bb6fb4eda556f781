"""Fixtures for the tests of alert rules."""

import pytest

from tests.rules.promtool import Promtool, binaries


@pytest.fixture(params=binaries() or [None])
def promtool(request, tmp_path):
    """Each promtool in turn. See `tests.rules.promtool`."""
    if request.param is None:
        pytest.skip("promtool is not on the PATH")
    return Promtool.at(request.param, tmp_path)
