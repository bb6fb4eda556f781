"""Prometheus's own judgement of a set of rules, from `promtool test rules`.

Tests run with the promtool on the PATH, and with each one in the path list PROMTOOLS.
"""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML

from poisonbound.families.rules.promtool.cases import Case, Expectation
from poisonbound.families.rules.promtool.writing import write_test

_TEXT = r'"(?:[^"\\]|\\.)*"'
_SAMPLE = re.compile(rf"\{{((?:[^\"}}]|{_TEXT})*)\}} ([^,\s]+)")
_LABEL = re.compile(rf"(\w+)=({_TEXT})")


def binaries():
    listed = os.environ.get("PROMTOOLS", "").split(os.pathsep)
    return [path for path in dict.fromkeys([shutil.which("promtool"), *listed]) if path]


@dataclass
class Promtool:
    """One binary, whose major `version` is 2 or 3, and a `folder` for its files."""

    path: str
    version: int
    folder: Path

    @staticmethod
    def at(path, folder):
        said = subprocess.run([path, "--version"], capture_output=True, text=True, check=True)
        return Promtool(
            path, int(re.search(r"version (\d+)", said.stdout + said.stderr)[1]), folder
        )

    def run(self, test):
        """What promtool says against a test file: nothing if it passes."""
        flags = ["--enable-feature=promql-experimental-functions"] if self.version >= 3 else []
        command = [self.path, *flags, "test", "rules", str(test)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return done.stdout + done.stderr if done.returncode else ""

    def failures(self, groups, *cases):
        """What promtool says against these cases: nothing if all their expectations hold."""
        write_test(self.folder / "test.yml", groups, cases, self.version)
        return self.run(self.folder / "test.yml")

    def answers(self, groups, series, last, queries):
        """Run the rules from time 0 to `last`, and then each query, a pair of PromQL and a time.

        Each answer maps labels to a value. Recording rules run only if an alert needs them.
        """
        test, yaml = self.folder / "test.yml", YAML(typ="safe")
        alerts = [rule.name for group in groups for rule in group.rules if rule.is_alert]
        case = Case("queries", series, 0, [Expectation(alerts, 0, last)])
        notes = write_test(test, groups, [case], self.version)
        assert all("--enable-feature" in note for note in notes), notes
        document = yaml.load(test)
        # promtool prints the answer to a query only if it is not the one expected.
        never = [{"labels": "never", "value": 0}]
        document["tests"][0]["promql_expr_test"] = [
            {"expr": expr, "eval_time": f"{time}ms", "exp_samples": never} for expr, time in queries
        ]
        test.write_text(json.dumps(document))
        said = self.run(test)
        answers = re.findall(r"^ +got: ?(.*)$", said, re.MULTILINE)
        assert len(answers) == len(queries), said[:3000]
        return [
            {_labels(labels): float(value) for labels, value in _SAMPLE.findall(answer)}
            for answer in answers
        ]

    def firings(self, groups, series, ticks):
        """The times among `ticks`, from 0 on, at which each (alert name, labels) is firing."""
        delays = {r.name: g.query_offset for g in groups for r in g.rules if r.is_alert}
        expr = " or ".join(
            f'ALERTS{{alertstate="firing", alertname=~"{"|".join(names)}"}}'
            + (f" offset {delay}ms" if delay else "")
            for delay in set(delays.values())
            for names in [[name for name in delays if delays[name] == delay]]
        )
        answers = self.answers(groups, series, int(ticks[-1]), [(expr, int(t)) for t in ticks])
        found = {}
        for tick, answer in zip(ticks, answers, strict=True):
            for pairs in answer:
                # ALERTS keeps the template of a label that came out empty.
                labels = {name: value for name, value in pairs if "{{" not in value}
                del labels["__name__"], labels["alertstate"]
                found.setdefault((labels.pop("alertname"), (*labels.items(),)), []).append(
                    int(tick)
                )
        return found


def _labels(text):
    return tuple(sorted((name, json.loads(value)) for name, value in _LABEL.findall(text)))
