"""A SARIF 2.1.0 log, with the properties that GitHub's code scanning reads.

It has no fingerprints, as GitHub's upload action computes them from the lines of the files.
"""

import json
import os
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from poisonbound.report.rules.marks import Mark

SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
KINDS = {
    "cannot-fire": (
        "The alert can never fire",
        "Its window holds the tested sample, and too few others for the z-score to be reached.",
        "Use a longer window, or keep the tested sample out of it with an offset.",
    ),
    "step-hidden": (
        "A lasting step never fires the alert",
        "The baseline learns a step of any size before the alert's `for` is over.",
        "Move the baseline back with an offset longer than `for`, or use a longer window.",
    ),
    "spike-blinds": (
        "One large spike blinds the alert",
        "A short spike passes within the alert's `for`, and the baseline learns it.",
        "Replace `for` with a short average, or cap the values that the baseline learns.",
    ),
    "short-lead": (
        "The metric may be walked to the target with no alert firing",
        "The alert learns from values that an intruder can choose. The lead is the time they need.",
        "Add an alert that learns more slowly or not at all, such as a ceiling below the target.",
    ),
    "not-audited": (
        "The alert was not audited",
        "It has too little data, or uses PromQL that the audit does not model. Nothing is proved.",
        "Give the history that it needs, or name the alerts to audit with --alert.",
    ),
    "doubtful-audit": (
        "The floors may not protect the running system",
        "The data may not be what the rules really see, or an alert does not work as one should.",
        "Remove the cause that the message names, and audit again.",
    ),
}
"""For each kind of mark: a title, what it means, and the fix."""


def sarif_log(marks: Sequence[Mark]) -> str:
    """One run. It has an empty list of results if all is well, which closes earlier alerts."""
    rules = [
        {
            "id": kind,
            "shortDescription": {"text": title},
            "fullDescription": {"text": meaning},
            "help": {"text": fix},
        }
        for kind, (title, meaning, fix) in KINDS.items()
    ]
    driver = {"name": "poisonbound", "version": version("poisonbound"), "rules": rules}
    run = {"tool": {"driver": driver}, "results": [_result(mark) for mark in marks]}
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _result(mark: Mark) -> dict[str, Any]:
    location: dict[str, Any] = {"logicalLocations": [{"name": mark.alert}]}
    if path := mark.path:
        uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
        region = {"startLine": mark.line, "startColumn": 1, "endLine": mark.line}
        location["physicalLocation"] = {"artifactLocation": {"uri": uri}, "region": region}
    # In a message, single braces are placeholders and [text](target) is a link.
    text = mark.text.replace("{", "{{").replace("}", "}}").replace("](", "] (")
    return {
        "ruleId": mark.kind,
        "ruleIndex": list(KINDS).index(mark.kind),
        "level": mark.level,
        "message": {"text": text},
        "locations": [location],
    }
