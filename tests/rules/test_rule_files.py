"""Reading rule files, and refusing those that are broken or too large."""

import pytest

from poisonbound import InputError
from poisonbound.families.rules.reading.rule_text import RuleText
from poisonbound.families.rules.reading.sources import read_groups

PLAIN = """\
groups:
  - name: first
    interval: 30s
    labels: {team: a, tier: 1}
    rules:
      - &shared
        alert: Odd
        expr: |
          cpu > 1
        for: 1h30m
        labels: {team: b, page: on}
      - <<: *shared
        alert: Again
  - name: second
    rules:
      - record: one
        expr: 1
"""
MANIFEST = """\
kind: Service
spec: {groups: 3}
---
---
kind: List
items:
  - kind: PrometheusRule
    spec:
      groups:
        - name: g
          rules:
            - alert: Listed
              expr: up == 0
"""
RULE = "groups:\n- name: g\n  rules:\n  - alert: A\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 20)
)


def test_a_file_is_read_as_prometheus_reads_it():
    first, second = read_groups(RuleText(PLAIN, "a.yml"), interval=15_000)
    odd, again = first.rules
    assert (first.interval, second.interval, first.default_step) == (30_000, 15_000, 15_000)
    assert (odd.name, odd.pending, odd.place) == ("Odd", 5_400_000, "a.yml:8")
    assert odd.labels == {"team": "b", "tier": "1", "page": "on"}
    assert (again.name, again.expr) == ("Again", "cpu > 1\n")
    assert (second.rules[0].expr, second.rules[0].is_alert) == ("1", False)


def test_a_folder_gives_each_rule_once(tmp_path):
    for name, text in {"a.yml": PLAIN, "k8s/b.yaml": MANIFEST, "..data/a.yml": PLAIN}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "README.md").write_text("a: [")
    groups = read_groups([tmp_path, tmp_path / "a.yml"])
    assert [x.name for group in groups for x in group.rules] == ["Odd", "Again", "one", "Listed"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RULE + "    expr: [a\n", "r.yml:6: broken YAML"),
        (RULE + "    expr: a\x00\n", "r.yml:5: broken YAML"),
        (RULE + "    expr: *nowhere\n", "r.yml:5: broken YAML"),
        (RULE + "    expr: {a: b}\n", "r.yml:5: expr must be text"),
        (RULE + "    expr: cpu >\n", "r.yml:5: cannot parse"),
        (RULE + "    expr: a\n    fro: 5m\n", "r.yml:6: a rule has no field 'fro'"),
        (RULE + "    expr: a\n    for: 5\n", "r.yml:6: for is no duration"),
        (RULE + "    expr: a\n    expr: b\n", "r.yml:6: a rule has the field 'expr' twice"),
        (RULE + "    expr: a\n    record: b\n", "r.yml:4: a rule needs one of"),
        (RULE + "    expr: a # poisonbound: disable=typo\n", "r.yml:5: there is no check 'typo'"),
        (RULE, "r.yml:4: rule 'A' needs an expr"),
        ("groups: 3", "r.yml:1: groups must be a list"),
        ("scrape_configs: []", "r.yml holds no rules"),
        (BOMB, "aliases expand past the limit"),
        ("a: &a [*a]", "nested past the limit"),
        ("[" * 100_000, "r.yml:1: the YAML is nested past the limit"),
        (RULE + f"    expr: {'(' * 9000}a{')' * 9000}\n", "r.yml:5: cannot parse"),
        ("#" * 4_000_001, "past the limit of 4,000,000 characters"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_bad_file_is_refused_with_its_line(text, message, command, tmp_path):
    (tmp_path / "r.yml").write_text(text)
    outcome = command("rules", "check", tmp_path / "r.yml")
    assert outcome.status == 2
    assert message in outcome.err


def test_rules_come_from_files_or_from_an_expression():
    for given in ({}, {"rules": "a.yml", "expr": "a"}, {"rules": "a.yml", "for_": "5m"}):
        with pytest.raises(InputError, match="`expr`"):
            read_groups(**given)
