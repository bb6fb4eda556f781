"""A real Prometheus on loopback, filled with a history. It is the binary beside each promtool."""

import json
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import httpx

from poisonbound.families.rules.audit.metrics import labels_of


@dataclass
class Prometheus:
    """A running server, whose major `version` is 2 or 3."""

    url: str
    version: int
    folder: Path

    def get(self, endpoint, **parameters):
        reply = httpx.get(f"{self.url}/api/v1/{endpoint}", params=parameters, trust_env=False)
        return reply.raise_for_status().json()["data"]

    def load(self, rules):
        """Replace its rules with the text of this rule file, which it must accept."""
        (self.folder / "rules.yml").write_text(rules)
        reply = httpx.post(f"{self.url}/-/reload", trust_env=False)
        assert reply.is_success, reply.text


def start(promtool, stack, folder, series, rules="groups: []", settings=None, flags=()):
    """Start a server that `stack` stops.

    `series` maps text such as 'cpu{job="a"}' to times in seconds, and values. `settings` are the
    global ones of its configuration.
    """
    (folder / "rules.yml").write_text(rules)
    config = {"global": settings or {}, "rule_files": ["rules.yml"]}
    (folder / "prometheus.yml").write_text(json.dumps(config))
    _fill(promtool, folder, series)
    command = [
        Path(promtool.path).with_name("prometheus"),
        *("--config.file=prometheus.yml", "--web.listen-address=127.0.0.1:0"),
        *("--storage.tsdb.path=data", "--storage.tsdb.retention.time=100y"),
        *("--web.enable-lifecycle", *flags),
    ]
    log = folder / "log"
    process = subprocess.Popen(command, cwd=folder, stderr=stack.enter_context(log.open("w")))
    stack.callback(process.wait)
    stack.callback(process.kill)
    deadline = time.monotonic() + 60
    while not ((port := _port(said := log.read_text())) and "Server is ready" in said):
        assert process.poll() is None, said
        assert time.monotonic() < deadline, said
        time.sleep(0.02)
    return Prometheus(f"http://127.0.0.1:{port}", promtool.version, folder)


def as_reply(series):
    """The same samples as the text of a saved reply."""
    result = [
        {
            "metric": dict(labels_of(name)),
            "values": [[float(at), repr(float(value))] for at, value in zip(*pair, strict=True)],
        }
        for name, pair in series.items()
    ]
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}})


def _port(log):
    found = re.search(r'"Listening on".* address=127\.0\.0\.1:(\d+)', log)
    return found and found[1]


def _fill(promtool, folder, series):
    # promtool cuts a time down to whole milliseconds, so each gets a tenth of one to spare.
    lines = [
        f"{name} {float(value)!r} {at:.3f}1\n"
        for name, pair in series.items()
        for at, value in zip(*pair, strict=True)
    ]
    (folder / "history.txt").write_text("".join(lines) + "# EOF\n")
    command = [promtool.path, "tsdb", "create-blocks-from", "--max-block-duration=2000h"]
    subprocess.run(
        [*command, "openmetrics", "history.txt", "data"],
        cwd=folder,
        capture_output=True,
        check=True,
    )
