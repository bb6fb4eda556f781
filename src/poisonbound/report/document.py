"""An audit as plain values for JSON."""

from dataclasses import asdict
from typing import Any

from poisonbound.core.findings import Cost, Finding, History, Probed, Target
from poisonbound.core.results import Alternative, Audit, Gate


def audit_document(audit: Audit) -> dict[str, Any]:
    """The document that ``audit --json`` prints."""
    document = {
        "input": asdict(audit.input),
        **{each.key: each.document() for each in audit.descriptions},
        "false_alarms": {policy: alarms.rate for policy, alarms in audit.false_alarms.items()},
        "lock_out": {
            policy: {"alarms_in_a_row": alarms.longest_run, "from_row": alarms.run_row}
            for policy, alarms in audit.false_alarms.items()
            if alarms.locked_out
        },
        "already_accepted": asdict(audit.already_accepted),
        "findings": [finding_document(finding) for finding in audit.findings],
        "alternatives": [_alternative(each) for each in audit.alternatives],
        "advice": [asdict(advice) for advice in audit.advice],
    }
    if audit.gate is not None:
        document["gate"] = gate_document(audit.gate)
    return document


def gate_document(gate: Gate) -> dict[str, Any]:
    """The entry ``gate``, of one audit or of a fleet."""
    document: dict[str, Any] = {"passed": gate.passed, "failures": gate.failures}
    if gate.left_out:
        document["left_out"] = asdict(gate.left_out)
    if attacks := [_weak_spot(x.name, *x.attack) for x in gate.weak_spots if x.attack]:
        document["attacks"] = attacks
    return document | ({"notes": gate.notes} if gate.notes else {})


def _weak_spot(policy: str, target: Target, cost: Cost) -> dict[str, Any]:
    return {"policy": policy, "target": _target(target), "cost": _cost(cost)}


def _target(target: Target) -> dict[str, Any]:
    return {"label": target.label, "row": target.row}


def finding_document(finding: Finding) -> dict[str, Any]:
    """One entry of ``findings``."""
    parts = {
        "family": finding.family,
        "policy": finding.policy,
        "target": _target(finding.target),
        "gap": finding.gap,
        "cost": _cost(finding.cost),
        "points": _cost(finding.points),
        "points_silent": finding.points_silent and _cost(finding.points_silent),
        "share": finding.share and asdict(finding.share),
        "seconds": finding.seconds and asdict(finding.seconds),
        "history": finding.history and _history(finding.history),
        "probed": finding.probed and _probed(finding.probed),
    }
    return {key: part for key, part in parts.items() if part is not None}


def _alternative(alternative: Alternative) -> dict[str, Any]:
    return {
        "options": alternative.options,
        "settled_by": alternative.settled_by,
        "policy": alternative.policy,
        "target": _target(alternative.target),
        "points": _cost(alternative.points),
        "every_state": alternative.every_state,
    }


def _cost(cost: Cost) -> dict[str, Any]:
    return {
        "floor": cost.floor,
        "attack": cost.attack,
        "unreachable": cost.unreachable,
        "deadline": cost.deadline,
        "replayed": cost.replayed,
        "replayed_by": cost.replayed_by,
        "theorem": cost.theorem,
        "reason": cost.reason,
        "expected": cost.expected,
        "strategy": cost.trace and cost.trace.strategy,
        "shift": cost.trace and cost.trace.shift,
        "not_replayed": cost.not_replayed,
        "assumptions": cost.assumptions,
        "start": cost.start and asdict(cost.start),
    }


def _probed(probed: Probed) -> dict[str, Any]:
    return {
        "share": probed.share,
        "arrivals": probed.arrivals,
        "false_alarms": probed.false_alarms,
        "control": {
            "arrivals": probed.control_arrivals,
            "accepted_after": probed.control_accepted_after,
        },
    }


def _history(history: History) -> dict[str, Any]:
    return {
        "median": history.median,
        "weakest": history.weakest,
        "unreachable": history.unreachable,
        "weakest_row": history.row,
        "weakest_attack": history.attack,
        "weakest_seconds": asdict(history.seconds),
        "weakest_state": "running" if history.running else "fresh fit",
        "weakest_window": history.window,
        "weakest_silent": history.silent and _cost(history.silent),
    }
