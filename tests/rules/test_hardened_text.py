"""The hardened file is the user's file with additions, whatever way it is written."""

import json
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from poisonbound import InputError, rules
from poisonbound.families.rules.hardening.additions import Addition
from poisonbound.families.rules.hardening.editing import RuleFile
from poisonbound.families.rules.reading.comments import Comments
from tests.rules.histories import DOUBLED, reply, rule_file, table

ASKED = {"target": [60, 0], "min_lead": "1w", "starts": 1}
PLAIN = f"""\
# Owned by the platform team.
groups:
  - name: "cpu"   # quoted
    rules:
      - alert: Odd
        expr: '{DOUBLED}'
        labels: {{severity: page, paged: "yes", code: "007", at: "{{{{ $labels.job }}}}"}}

      # About the next rule.
      - record: cpu:copy
        expr: cpu
"""
LAYOUTS = {
    "plain": PLAIN,
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "json": rule_file(DOUBLED, {"record": "copy", "expr": "cpu"}),
    "one line": f"groups: [{{name: g, rules: [{{alert: Odd, expr: {DOUBLED}}}]}}] # end",
    "block": f"groups:\n- name: g\n  rules:\n  -\n    alert: Odd\n    expr: |\n     {DOUBLED}\n",
    "rules first": f"""\
groups:
- rules:
  - record: copy
    expr: cpu
    labels: &routing {{team: a}}
  - # why
    alert: Odd
    expr: >
      {DOUBLED}
      # inside the expression
# between two fields
    labels: *routing
  name: g
""",
}
MANIFEST = f"""\
kind: ConfigMap
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
spec:
  groups:
  - name: g
    rules:
    - alert: Odd
      expr: {DOUBLED}
metadata: {{name: cpu}}
---
kind: Service
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def hardened(text, data=None, **options):
    Path("old.yml").write_bytes(text.encode())
    data = table() if data is None else data
    assert rules.harden("old.yml", data=data, out="new.yml", **ASKED | options).passed
    return Path("new.yml").read_bytes().decode()


def is_one_insertion(old, new):
    kept = next((at for at, pair in enumerate(zip(old, new)) if len(set(pair)) > 1), len(old))  # noqa: B905
    return len(new) > len(old) and new.endswith(old[kept:])


def alerts_in(text):
    [group] = YAML(typ="safe").load(text)["groups"]
    return {rule["alert"]: rule for rule in group["rules"] if "alert" in rule}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_additions_are_made_and_prometheus_loads_them(layout, promtool):
    old = LAYOUTS[layout]
    new = hardened(old)
    assert is_one_insertion(old, new)
    assert list(alerts_in(new)) == ["Odd", "OddCeiling", "OddFloor", "OddMissing"]
    assert new.count("# Added by") == 3
    assert new.count("\r\n") == (new.count("\n") if layout == "windows" else 0)
    subprocess.run([promtool.path, "check", "rules", "new.yml"], check=True)
    assert hardened(new) == new


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("header", ["|", "|+", "|-", ">", ">+", "|2+", "|+2", "&a !!str | # why"])
@pytest.mark.parametrize(
    "rest",
    [
        *("", "\n", "\n\n\n", "\n  ", "\n           ", "\n           \n\n", "\n\n     # end"),
        "\n\n\n  # Next.\n  - record: copy\n    expr: cpu\n",
    ],
)
def test_a_block_of_text_keeps_its_value(header, rest, line_end):
    start = "groups:\n- name: g\n  rules:\n  - alert: Odd\n    expr: cpu > 1\n    annotations:\n"
    text = f"{start}      note: {header}\n        Look.{rest}".replace("\n", line_end)
    old = RuleFile.of(rules.RuleText(text, "old.yml"), 60_000)
    added = Addition(old.groups[0].rules[0], "New", "cpu > 2", {}, "Said.", "Long. " * 30 + "End.")
    new = alerts_in(old.with_alerts([added]).text)
    assert new["Odd"] == alerts_in(text)["Odd"]
    assert new["New"]["annotations"] == added.annotations


def test_routing_labels_are_copied_as_text_and_comments_stay_with_their_rules():
    new = hardened(PLAIN)
    alerts = alerts_in(new)
    assert alerts["OddCeiling"]["labels"] == alerts["Odd"]["labels"]
    assert 'paged: "yes"\n' in new
    assert "\n\n      # About the next rule.\n      - record" in new
    assert "to 52 and holding it there for 15m" in alerts["OddCeiling"]["annotations"]["guarantee"]


def test_a_manifest_stays_a_manifest():
    new = hardened(MANIFEST)
    assert is_one_insertion(MANIFEST, new)
    _, manifest, _ = YAML(typ="safe").load_all(new)
    assert (len(manifest["spec"]["groups"][0]["rules"]), manifest["metadata"]) == (
        4,
        {"name": "cpu"},
    )


def test_a_label_that_begins_a_line_of_the_comment_switches_no_check_off():
    job = f"{'x' * 100} poisonbound:disable-file=cannot-fire"
    selector = f'cpu{{job="{job}"}}'
    Path("data.json").write_text(reply(({"__name__": "cpu", "job": job}, 20)))
    new = hardened(rule_file(f"{selector} > 2 * {selector} offset 10m"), "data.json", target=60)
    assert "disable-file" in new
    assert not Comments(new, "new.yml").whole_file


def test_the_users_text_stays_text(promtool):
    odd = "{{ .X }} ' # poisonbound: disable-file=cannot-fire \u2028\n- \\ \"  é"
    selector = f"cpu{{job={json.dumps(odd)}}}"
    rule = {"alert": "a: {{b", "expr": f"{selector} > 2 * {selector} offset 10m"}
    Path("data.json").write_text(reply(({"__name__": "cpu", "job": odd}, 20)))
    for text in (rule_file(rule), f"groups:\n- name: g\n  rules:\n  - {json.dumps(rule)}\n"):
        new = hardened(text, "data.json", target=60)
        assert not [x for x in new.split("\n") if x.lstrip().startswith("#") and "# poison" in x]
        subprocess.run([promtool.path, "check", "rules", "new.yml"], check=True)
    added = alerts_in(new)["a: {{bCeiling"]
    labels = {"job": odd}
    shown = {key: text.replace('{{ "{{" }}', "{{") for key, text in added["annotations"].items()}
    firing = {"exp_labels": labels, "exp_annotations": shown}
    case = {
        "interval": "1m",
        "input_series": [{"series": selector, "values": "60"}],
        "alert_rule_test": [
            {"eval_time": "0m", "alertname": added["alert"], "exp_alerts": [firing]}
        ],
    }
    Path("test.yml").write_text(json.dumps({"rule_files": ["new.yml"], "tests": [case]}))
    assert "{{ .X }}" in shown["summary"]
    assert not promtool.run("test.yml")


def test_a_list_that_two_groups_share_is_refused():
    text = f"groups:\n- name: a\n  rules: &same\n  - alert: Odd\n    expr: {DOUBLED}\n"
    with pytest.raises(InputError, match=r"old\.yml:5: no alert can be added .* YAML alias"):
        hardened(text + "- name: b\n  rules: *same\n")
    assert not Path("new.yml").exists()


def test_an_expression_becomes_a_file():
    found = rules.harden(expr=DOUBLED, for_="2m", data=table(), **ASKED)
    assert alerts_in(found.text)["Alert"] == {"alert": "Alert", "expr": DOUBLED, "for": "2m"}
    assert rules.audit(rules.RuleText(found.text), data=table(), **ASKED).gate.passed


def test_several_files_need_a_folder_only_if_several_change():
    texts = {"a.yml": rule_file(DOUBLED), "more/b.yml": rule_file(DOUBLED.replace("cpu", "ram"))}
    Path("in/more").mkdir(parents=True)
    for name, text in texts.items():
        Path("in", name).write_text(text.replace("Odd", name[-5]))
    data = table(cpu=20.0, ram=20.0)
    one = rules.harden("in", data=data, alert="b", **ASKED)
    assert list(alerts_in(one.text)) == ["b", "bCeiling", "bFloor", "bMissing"]
    assert not rules.harden(rules.RuleText(one.text), data=data, alert="b", **ASKED).added
    found = rules.harden("in", data=data, **ASKED)
    with pytest.raises(InputError, match="2 rule files get new alerts, so `out` must be"):
        found.write("new.yml")
    with pytest.raises(InputError, match="would overwrite the input"):
        found.write("in")
    Path("out").mkdir()
    assert found.write("out").written == tuple(Path("out", name) for name in texts)
    assert rules.audit("out", data=data, **ASKED).gate.passed
