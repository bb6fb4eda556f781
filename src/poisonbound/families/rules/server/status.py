"""What a server tells about itself: its version, its settings and its rules."""

import io
import re
from collections import Counter
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from poisonbound.core.errors import InputError
from poisonbound.families.rules.groups import Group, Rule
from poisonbound.families.rules.reading.rule_text import RuleText, milliseconds
from poisonbound.families.rules.server.client import Client, NotOfferedError
from poisonbound.families.rules.signals.recordings import RuleIndex
from poisonbound.families.rules.signals.syntax import duration

_GLOBAL = re.compile(r"^global:\n((?: .*\n?)*)", re.MULTILINE)
_RULE_KINDS = {"alerting": "alert", "recording": "record"}


class Timing(NamedTuple):
    """A server's global settings in milliseconds, each None if it does not tell."""

    scrape_interval: int | None
    evaluation_interval: int | None
    query_offset: int | None
    lookback: int | None


class Loaded(NamedTuple):
    """A server's rules as a rule file, and the last error of each rule that is failing."""

    text: RuleText
    errors: dict[str, str]


def version_of(client: Client) -> int | None:
    """The major version. Mimir gives its own under this key, and names itself beside it."""
    with client.reading("status/buildinfo"):
        said = _status(client, "buildinfo")
        major = str(said.get("version")).partition(".")[0]
        return int(major) if major in ("2", "3") and "application" not in said else None


def timing_of(client: Client) -> Timing:
    """The settings that change what a rule computes."""
    with client.reading("status/config"):
        found = _GLOBAL.search(_status(client, "config").get("yaml", ""))
        settings = dict(re.findall(r"^  (\w+): (\w+)$", found[1] if found else "", re.MULTILINE))
    with client.reading("status/flags"):
        settings["lookback"] = _status(client, "flags").get("query.lookback-delta")
        keys = ("scrape_interval", "evaluation_interval", "rule_query_offset", "lookback")
        what, texts = f"a setting of {client.login.url}", map(settings.get, keys)
        return Timing(*(milliseconds(x, what) if x else None for x in texts))


def rules_of(client: Client) -> Loaded:
    """The rules that the server has loaded. The API does not tell a group's ``query_offset``."""
    name = f"{client.login.url}/api/v1/rules"
    with client.reading("rules"):
        data = client.get("rules", exclude_alerts="true")
        if data.get("groupNextToken"):
            raise InputError(f"{name} gave only a part of the rules; give the rule files instead")
        seen = Counter[str]()
        groups = _writers_first([_group(group, seen) for group in data["groups"] or ()], name)
        rules = [rule for group in data["groups"] or () for rule in group["rules"] or ()]
        failing = (rule for rule in rules if rule.get("health") == "err")
        errors = {rule["name"]: client.quote(rule.get("lastError")) for rule in failing}
    if not any(rule["type"] == "alerting" for rule in rules):
        raise InputError(f"{client.login.url} has loaded no alerts; give rule files or ‹expr›")
    yaml, text = YAML(), io.StringIO()
    yaml.width = 2**30
    yaml.indent(sequence=4, offset=2)
    yaml.dump({"groups": groups}, text)
    return Loaded(RuleText(text.getvalue(), name), errors)


def _writers_first(groups: list[dict[str, Any]], file: str) -> list[dict[str, Any]]:
    """The server sorts groups by name. Files put recording rules before their readers.

    Floors hold in any order, but are tighter in that one, and attacks evaluate groups in turn.
    """
    parsed = [
        tuple(
            Rule(
                x.get("alert") or x["record"],
                x["expr"],
                "alert" in x,
                labels=x.get("labels", {}),
                file=file,
            )
            for x in group.get("rules", ())
        )
        for group in groups
    ]
    index = RuleIndex([Group("", rules) for rules in parsed])
    place = {rule: at for at, rule in enumerate(index.needed(index.trees))}
    first = [min(map(place.__getitem__, rules), default=0) for rules in parsed]
    return [groups[at] for at in sorted(range(len(groups)), key=first.__getitem__)]


def _status(client: Client, page: str) -> Any:
    """Other servers with this API, and proxies, often leave these pages out."""
    try:
        return client.get(f"status/{page}") or {}
    except NotOfferedError:
        return {}


def _group(group: dict[str, Any], seen: Counter[str]) -> dict[str, Any]:
    """Groups of several files may share a name, and those of one file may not."""
    seen[name := group["name"]] += 1
    fields = {
        "name": name + f" ({seen[name]})" * (seen[name] > 1),
        "interval": _duration(group["interval"]),
        "limit": group.get("limit"),
        "rules": [_rule(rule) for rule in group["rules"] or ()],
    }
    return {key: value for key, value in fields.items() if value}


def _rule(rule: dict[str, Any]) -> dict[str, Any]:
    fields = {
        _RULE_KINDS[rule["type"]]: rule["name"],
        "expr": rule["query"],
        "for": _duration(rule["duration"] if rule["type"] == "alerting" else 0),
        "keep_firing_for": _duration(rule.get("keepFiringFor", 0)),
        "labels": rule.get("labels"),
        "annotations": rule.get("annotations"),
    }
    return {key: value for key, value in fields.items() if value}


def _duration(seconds: float) -> str | None:
    return duration(round(float(seconds) * 1000)) if seconds else None
