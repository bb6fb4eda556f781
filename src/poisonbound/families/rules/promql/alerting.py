"""The labels of an alert's instances, and of the series in which Prometheus keeps their state."""

import re

from poisonbound.families.rules.graph import Labels
from poisonbound.families.rules.groups import Rule
from poisonbound.families.rules.promql.labels import NAME, updated, without
from poisonbound.families.rules.promql.nodes import UnsupportedError

STATES = (
    {NAME: "ALERTS", "alertstate": "pending"},
    {NAME: "ALERTS", "alertstate": "firing"},
    {NAME: "ALERTS_FOR_STATE"},
)
_QUOTED_LABEL = re.compile(r"\{\{\s*(?:\$labels|\.Labels)\.(\w+)\s*\}\}")
_CHANGING = re.compile(r"\$value|\.Value|\b(?:query|now)\b")


def alert_labels(rule: Rule, labels: Labels) -> Labels:
    """Templates that only quote a label are filled in. Others stay as they are written."""
    known, changes = dict(labels), {}
    for name, text in rule.labels.items():
        template = _QUOTED_LABEL.sub("", text).partition("{{")[2]
        if (rule.pending or rule.keep_firing) and _CHANGING.search(template):
            raise UnsupportedError(
                f"its label {name!r} can change at each evaluation, which starts a new alert; "
                "move that template to an annotation"
            )
        changes[name] = _QUOTED_LABEL.sub(lambda found: known.get(found[1], ""), text)
    return updated(without(labels), changes)


def state_series(rule: Rule, labels: Labels) -> list[Labels]:
    return [updated(labels, {"alertname": rule.name, **state}) for state in STATES]
