"""SARIF, GitHub's annotations and the pre-commit hook."""

import json
import re
import shlex
from pathlib import Path
from urllib.parse import unquote

import pytest
from ruamel.yaml import YAML

from poisonbound import InputError, rules
from poisonbound.families.rules.reading.comments import CHECKS
from tests.rules.histories import DOUBLED, rule_file, table

ROOT = Path(__file__).parents[2]
NEVER = "abs(cpu - avg_over_time(cpu[10m])) / stddev_over_time(cpu[10m]) > 3"
UNSUPPORTED = "topk(1, cpu - avg_over_time(cpu[10m])) > 3"
OUTPUTS = ("--sarif", "out.sarif", "--annotations")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def obeyed(log):
    """The commands in a log, as GitHub's runner finds them: (name, properties, message)."""
    found = []
    for line in re.split("\r\n|\r|\n", log):
        if new := re.fullmatch(r"\s*::([a-z-]+) ?(.*?)::(.*)", line):
            pairs = (pair.split("=", 1) for pair in new[2].split(",") if pair)
            found.append((new[1], {key: unquote(value) for key, value in pairs}, unquote(new[3])))
        elif old := re.search(r"##\[([a-z-]+).*?\](.*)", line):
            found.append((old[1], {}, old[2]))
    return found


def marks(outcome):
    """The level, kind, file and line of each finding, on which both forms must agree."""
    [run] = json.loads(Path("out.sarif").read_text())["runs"]
    in_sarif = []
    for result in run["results"]:
        assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
        place = result["locations"][0]["physicalLocation"]
        file, line = unquote(place["artifactLocation"]["uri"]), place["region"]["startLine"]
        in_sarif.append((result["level"], result["ruleId"], file, line))
    printed = obeyed(outcome.out + outcome.err)
    assert in_sarif == [(level, x["title"], x["file"], int(x["line"])) for level, x, _ in printed]
    return in_sarif


def line_of(expr, file="r.yml"):
    return next(at for at, x in enumerate(Path(file).read_text().split("\n"), 1) if expr in x)


def test_a_check_marks_the_line_of_each_problem(command, tmp_path):
    Path("r.yml").write_text(rule_file(DOUBLED, {"alert": "Never", "expr": NEVER}))
    Path("link.yml").symlink_to("r.yml")
    outcome = command("rules", "check", tmp_path / "link.yml", *OUTPUTS)
    assert outcome.status == 1
    assert marks(outcome) == [("error", "cannot-fire", "r.yml", line_of(NEVER))]
    found = rules.check("r.yml")
    assert found.to_sarif() == Path("out.sarif").read_text()
    assert found.to_annotations() == outcome.out.splitlines()[-1:]
    Path("r.yml").write_text(rule_file(DOUBLED))
    assert marks(command("rules", "check", "r.yml", *OUTPUTS)) == []


def test_the_log_describes_every_check_as_github_requires():
    log = json.loads(rules.check(expr=NEVER).to_sarif())
    [run] = log["runs"]
    described = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
    assert (log["version"], described.keys() >= set(CHECKS)) == ("2.1.0", True)
    for rule in described.values():
        for key in ("shortDescription", "fullDescription", "help"):
            assert 0 < len(rule[key]["text"]) <= 1024
    assert run["results"][0]["locations"] == [{"logicalLocations": [{"name": "Alert"}]}]


@pytest.mark.parametrize(
    ("other", "gate", "status", "expected"),
    [
        ("cpu > 1000", (), 0, [("warning", "short-lead", DOUBLED)]),
        ("cpu > 45", (), 0, []),
        ("cpu > 1000", ("--min-lead", "10m"), 0, []),
        ("cpu > 1000", ("--min-lead", "11m"), 1, [("error", "short-lead", DOUBLED)]),
        (UNSUPPORTED, ("--min-lead", "10m"), 1, [("error", "not-audited", UNSUPPORTED)]),
        ("cpu > 45 unless muted", ("--min-lead", "10m"), 1, [("error", "doubtful-audit", DOUBLED)]),
    ],
)
def test_an_audit_has_errors_exactly_if_its_gate_fails(command, other, gate, status, expected):
    Path("r.yml").write_text(rule_file({"alert": "Other", "expr": other}, DOUBLED))
    table(**{'cpu{on="a"}': 20.0, 'cpu{on="b"}': 21.0}).write_csv("cpu.csv")
    asked = ("--data", "cpu.csv", "--target", 60, "--starts", 1, "--jobs", 1, *gate)
    outcome = command("rules", "audit", "r.yml", *asked, *OUTPUTS)
    assert outcome.status == status
    assert marks(outcome) == [(level, kind, "r.yml", line_of(at)) for level, kind, at in expected]
    if expected and expected[0][1] == "short-lead":
        assert 'cpu{{on=\\"a\\"}}, the weakest of 2 like it' in Path("out.sarif").read_text()


@pytest.mark.parametrize(
    "name",
    [
        "a\n::error file=other::forged\r::add-mask::b",
        "%0A::error::forged %250A",
        "##[error]forged ‹a=##›[error]",
        "x" * 95 + " ::error::forged",
        "[click](https://example.com) {0}",
    ],
)
def test_a_rules_text_forges_no_command_and_no_link(command, name):
    file = "::error::a,line=9 %2C\n#.yml"
    Path(file).write_text(rule_file({"alert": name, "expr": NEVER}))
    outcome = command("rules", "check", file, *OUTPUTS)
    assert marks(outcome) == [("error", "cannot-fire", file, line_of(NEVER, file))]
    assert "%" not in name or name in obeyed(outcome.out)[0][2]
    [result] = json.loads(Path("out.sarif").read_text())["runs"][0]["results"]
    assert not re.search(r"\]\(|(?<!\{)\{0", result["message"]["text"])
    document = command("rules", "check", file, "--json")
    assert document.json == rules.check(file).to_dict()
    table().write_csv("cpu.csv")
    Path(file).write_text(rule_file({"alert": name, "expr": DOUBLED}))
    audited = command("rules", "audit", file, "--data", "cpu.csv", "--starts", 1)
    Path(file).write_text(rule_file({"alert": name, "expr": "("}))
    refused = command("rules", "check", file)
    assert (audited.status, refused.status) == (0, 2)
    assert not obeyed(document.out + audited.out + refused.err)


def test_outputs_that_would_do_harm_are_refused(command):
    Path("r.yml").write_text(text := rule_file(NEVER))
    for options, cause in [
        (("--sarif", "r.yml"), "would overwrite the input"),
        (("--sarif", "no/out.sarif"), "there is no folder"),
        (("--annotations", "--json"), "give one"),
    ]:
        for name in ("check", "audit"):
            outcome = command("rules", name, "r.yml", *options)
            assert (outcome.status, outcome.out, cause in outcome.err) == (2, "", True)
    with pytest.raises(InputError, match="would overwrite"):
        rules.check("r.yml").to_sarif("r.yml")
    assert Path("r.yml").read_text() == text


def test_the_hook_checks_rule_files_and_no_others(command):
    [hook] = YAML(typ="safe").load(ROOT / ".pre-commit-hooks.yaml")
    taken = [
        "alerts.yml",
        "deploy/rules/cpu.yaml",
        "cpu.rules.yml",
        "a/node-alerts.yaml",
        "a.rules",
    ]
    left = ["prometheus.yml", "rules/README.md", ".github/workflows/rules.yml", "overrules.yml"]
    assert [name for name in taken + left if re.search(hook["files"], name)] == taken
    Path("alerts.yml").write_text(rule_file(NEVER))
    program, *arguments = shlex.split(hook["entry"])
    assert (program, command(*arguments, "alerts.yml").status) == ("poisonbound", 1)
