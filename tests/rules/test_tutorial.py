"""The commands of docs/prometheus-tutorial.md, run as they stand against a real server."""

import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

PAGE = Path(__file__).parents[2] / "docs" / "prometheus-tutorial.md"
STOP_ON_FAILURE = "set -e\ntrap 'kill $server 2> /dev/null || true; wait' EXIT\n"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


def attack_in(path):
    """The samples of the first attack in a promtool test, and the alerts that must fire on it."""
    test = YAML(typ="safe").load(path)["tests"][0]
    claims = {
        re.search(r'alertname="(\w+)"', x["expr"])[1]: x for x in test["promql_expr_test"][1:]
    }
    samples = test["input_series"][0]["values"].split()
    return samples, {name: bool(claim["exp_samples"]) for name, claim in claims.items()}


@pytest.mark.usefixtures("direct")
def test_the_attack_is_silent_before_and_fires_after(promtool, tmp_path):
    folders = [Path(promtool.path).parent, Path(sys.executable).parent, os.environ["PATH"]]
    if not ((folders[0] / "prometheus").exists() and shutil.which("curl")):
        pytest.skip("the tutorial needs prometheus and curl")
    blocks = re.findall(r"^```sh\n(.*?)^```", PAGE.read_text(), re.DOTALL | re.MULTILINE)
    done = subprocess.run(
        ["sh", "-c", STOP_ON_FAILURE + "".join(blocks).replace("9099", free_port())],
        cwd=tmp_path,
        env=os.environ | {"PATH": os.pathsep.join(map(str, folders))},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
    assert re.search(r"CpuOdd can be walked to 60 in \d+ minutes", done.stdout)
    assert done.stdout.count("SUCCESS") == 3
    assert done.stdout.endswith("Gate passed.\n")
    assert "# Pages whoever is on call." in (new := (tmp_path / "alerts.yml").read_text())
    assert re.search(r"CpuOddCeiling\n.*cpu > 51 unless .* offset 13h.*\n.*\n.*severity: page", new)
    silent, before = attack_in(tmp_path / "attack.yml")
    assert before == {"CpuOdd": False}
    caught, after = attack_in(tmp_path / "caught.yml")
    assert after == {"CpuOdd": False, "CpuOddCeiling": True}
    assert caught[-300:] == silent[-300:]
