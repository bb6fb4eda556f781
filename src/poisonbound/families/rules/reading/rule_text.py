"""The groups in the text of a Prometheus rule file or of ``PrometheusRule`` manifests."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from poisonbound.core.errors import InputError
from poisonbound.families.rules.groups import Group, Rule
from poisonbound.families.rules.reading.comments import Comments
from poisonbound.families.rules.reading.yaml_nodes import Value, documents
from poisonbound.features.quoting import quoted

MAX_CHARACTERS = 4 * 10**6

_RULE_FIELDS = ("alert", "record", "expr", "for", "keep_firing_for", "labels", "annotations")
# Thanos and Mimir add the last two, which do not change what a rule computes.
_GROUP_FIELDS = (
    *("name", "rules", "interval", "query_offset", "limit", "labels"),
    *("partial_response_strategy", "source_tenants"),
)
_UNITS = {"y": 31536000, "w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_DURATION = re.compile("".join(rf"(?:([0-9]{{1,12}}){unit})?" for unit in _UNITS))
_LONGEST = 2**63 // 10**6


@dataclass(frozen=True)
class RuleText:
    """The contents of a rule file, and the name that messages give it."""

    text: str
    name: str = "<text>"


def groups_in(source: RuleText, interval: int) -> list[Group]:
    """Every group of the text. `interval` serves those that state none."""
    if len(source.text) > MAX_CHARACTERS:
        raise InputError(f"{source.name} is past the limit of {MAX_CHARACTERS:,} characters")
    comments = Comments(source.text, source.name)
    return [
        _group(group, interval, comments)
        for document in documents(source.text, source.name)
        for group in group_values(document)
    ]


def milliseconds(text: str, what: str) -> int:
    """A duration as Prometheus writes it.

    >>> milliseconds("1h30m", "for"), milliseconds("0", "for")
    (5400000, 0)
    """
    found = _DURATION.fullmatch("0s" if text == "0" else text)
    if not text or not found:
        raise InputError(f"{what} is no duration such as 30s, 5m or 1h30m: {quoted(text)}")
    parts = zip(found.groups("0"), _UNITS.values(), strict=True)
    length = sum(int(count) * round(seconds * 1000) for count, seconds in parts)
    if length > _LONGEST:
        raise InputError(f"{what} is longer than the 292 years that Prometheus allows")
    return length


def group_values(document: Value) -> Iterator[Value]:
    """Documents of other kinds hold no groups, as a folder of manifests has many."""
    fields = document.fields("the file") if isinstance(document.node, MappingNode) else {}
    kind = fields["kind"].node.value if "kind" in fields else None
    if kind in ("List", "PrometheusRuleList") and "items" in fields:
        for item in fields["items"].items("items"):
            yield from group_values(item)
    elif kind == "PrometheusRule" and "spec" in fields:
        yield from group_values(fields["spec"])
    elif kind is None and "groups" in fields:
        yield from fields["groups"].items("groups")


def _group(value: Value, interval: int, comments: Comments) -> Group:
    fields = value.fields("a group", _GROUP_FIELDS)
    if not (name := _text(fields, "name")):
        raise value.error("this group needs a name")
    limit = _text(fields, "limit") or "0"
    if not re.fullmatch("[0-9]{1,18}", limit):
        raise fields["limit"].error(f"limit must be a whole number, not {quoted(limit)}")
    labels = _texts(fields, "labels")
    rules = fields["rules"].items("rules") if "rules" in fields else []
    return Group(
        name,
        tuple(_rule(rule, labels, comments) for rule in rules),
        _duration(fields, "interval") or interval,
        _duration(fields, "query_offset"),
        int(limit),
        default_step=interval,
    )


def _rule(value: Value, group_labels: Mapping[str, str], comments: Comments) -> Rule:
    fields = value.fields("a rule", _RULE_FIELDS)
    alert, record, expr = (_text(fields, name) for name in ("alert", "record", "expr"))
    if bool(alert) == bool(record):
        raise value.error("a rule needs one of the fields alert and record, and not both")
    if not expr.strip():
        raise value.error(f"rule {quoted(alert or record)} needs an expr")
    pending, keep_firing = _duration(fields, "for"), _duration(fields, "keep_firing_for")
    if record and (pending or keep_firing):
        raise value.error("only an alert takes for and keep_firing_for")
    return Rule(
        alert or record,
        expr,
        bool(alert),
        pending,
        keep_firing,
        {**group_labels, **_texts(fields, "labels")},
        _texts(fields, "annotations"),
        value.file,
        fields["expr"].line,
        comments.disabled(value.line, _last_line(value.node)),
    )


def _last_line(node: Node) -> int:
    """A mapping's own end lies past the comments that precede the next one."""
    if isinstance(node, MappingNode):
        return max((_last_line(each) for pair in node.value for each in pair), default=0)
    is_null = isinstance(node, ScalarNode) and not node.value
    return 0 if is_null else int(node.end_mark.line + (node.end_mark.column > 0))


def _text(fields: Mapping[str, Value], name: str) -> str:
    return fields[name].text(name) if name in fields else ""


def _texts(fields: Mapping[str, Value], name: str) -> dict[str, str]:
    pairs = fields[name].fields(name) if name in fields else {}
    return {key: value.text(f"the value of {quoted(key)}") for key, value in pairs.items()}


def _duration(fields: Mapping[str, Value], name: str) -> int:
    text = _text(fields, name)
    try:
        return milliseconds(text, name) if text else 0
    except InputError as error:
        raise fields[name].error(error.message) from None
