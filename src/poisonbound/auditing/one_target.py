"""The floor and the attack for one detector and one target."""

from dataclasses import replace
from typing import Any

import numpy as np

from poisonbound.core.certificate import ALREADY_ACCEPTED, Certificate
from poisonbound.core.errors import InputError, require_floor_holds
from poisonbound.core.options import wrong_type
from poisonbound.core.threat import Threat, without_deadline
from poisonbound.core.trace import Trace, refuse_to_keep
from poisonbound.families.sphere.attacks.cheapest import cheapest_attack
from poisonbound.families.sphere.audit.state import SphereState, certificate_for, goal_for
from poisonbound.families.sphere.audit.traffic_share import Shares, trial_for
from poisonbound.families.sphere.choices import Policy
from poisonbound.families.sphere.detector import Hypersphere, as_detector
from poisonbound.features.encoding import Encoding
from poisonbound.features.known_strings import KnownStrings


def certificate_of(detector: Hypersphere, threat: Threat) -> Certificate:
    """The floor from the present state, and the safe share if the threat asks for it."""
    _require_types(detector, threat)
    target = detector.fitted.encoding.encode_record(threat.target)
    sphere = detector.fitted.sphere
    certificate = certificate_for(sphere, target, threat.rounds)
    if detector.design.is_cosine:
        certificate = SphereState(detector.fitted).certify(target, threat.rounds)
    if threat.share is None and threat.horizon is None:
        return certificate
    _require_normal_rows(detector)
    unhurried = certificate_for(sphere, target, without_deadline(threat.rounds))
    share = Shares(detector.fitted, threat).proved(sphere, target[None], unhurried)
    return replace(certificate, share=share)


def simulate(detector: Hypersphere, threat: Threat) -> Trace:
    """Replay the cheapest attack found against a copy of the detector.

    If none succeeds, the trace is of the one that got farthest. An attack of more than 10⁸ cells
    is refused. Where the threat has a share, the trace is of one run among normal traffic, which
    the detector's seed fixes. With category or text columns, the trace's `table` holds the records
    as they would be sent.

    >>> from poisonbound import Hypersphere, Threat
    >>> detector = Hypersphere(geometry="euclidean", radius=1.0).fit(np.zeros((100, 2)))
    >>> trace = simulate(detector, Threat(target=[2.505, 0.0]))
    >>> trace.succeeded, trace.records.shape
    (True, (151, 2))
    """
    _require_types(detector, threat)
    encoding, sphere = detector.fitted.encoding, detector.fitted.sphere
    target = encoding.encode_record(threat.target)
    refine = sphere.retraining.policy is not Policy.NEAREST_OUT  # Its attack gains nothing by it.
    certificate = certificate_for(sphere, target, threat.rounds, refine=refine)
    if certificate.floor == 0:
        nothing = np.empty((0, encoding.width))
        trace = Trace(ALREADY_ACCEPTED, True, 0, 0.0, records=nothing, rounds=np.empty(0, int))
        return _tabled(trace, encoding, threat.target)
    if threat.share is not None:
        _require_normal_rows(detector)
        trial = trial_for(detector.fitted, target, threat, certificate, detector.design.seed)
        return _tabled(trial.trace(threat.share), encoding, threat.target)
    fitted = detector.fitted.knowing(target[None], encoding.strings_of(threat.target))
    goal = goal_for(fitted, target, threat.rounds, certificate)
    refuse_to_keep(goal.least * encoding.width)
    plan, trace = cheapest_attack(sphere, goal)
    if trace.succeeded:
        require_floor_holds(certificate.floor, trace.length, unreachable=certificate.unreachable)
    return _tabled(plan.with_records(trace), encoding, threat.target, goal.phrases)


def _require_types(detector: Any, threat: Any) -> None:
    as_detector(detector, "the detector")
    if not isinstance(threat, Threat):
        raise wrong_type(threat, "the threat", "a Threat, as in Threat(target=[6.0, 0.0])")


def _require_normal_rows(detector: Hypersphere) -> None:
    if not len(detector.fitted.normal):
        raise InputError(
            "a share is judged among the normal rows, which a model file does not keep; "
            "leave out the threat's share and horizon, or fit the detector on those rows"
        )


def _tabled(
    trace: Trace, encoding: Encoding, like: Any, phrases: KnownStrings | None = None
) -> Trace:
    if encoding.all_numbers or trace.records is None:
        return trace
    return replace(trace, table=encoding.decode(trace.records, like, phrases))
