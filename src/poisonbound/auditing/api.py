"""The three questions, as Python functions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from poisonbound.auditing.choosing import family_options
from poisonbound.auditing.fleet import Fleet, run_fleet
from poisonbound.auditing.run import run_audit
from poisonbound.auditing.workers import Workers
from poisonbound.core.arrays import Kernel
from poisonbound.core.certificate import ALREADY_ACCEPTED, Certificate
from poisonbound.core.errors import InputError, require_floor_holds
from poisonbound.core.numbers import Number
from poisonbound.core.results import Audit
from poisonbound.core.threat import DEFAULT_RISK, Threat, without_deadline
from poisonbound.core.trace import Trace, refuse_to_keep
from poisonbound.families.request import Request, Thresholds
from poisonbound.families.sphere.attacks.cheapest import cheapest_attack
from poisonbound.families.sphere.audit.state import certificate_for, goal_for
from poisonbound.families.sphere.audit.traffic_share import Shares, trial_for
from poisonbound.families.sphere.choices import Policy
from poisonbound.families.sphere.detector import Hypersphere
from poisonbound.families.sphere.family import Policies
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.options import SphereOptions
from poisonbound.features.encoding import Encoding
from poisonbound.features.groups import split_groups
from poisonbound.features.known_strings import KnownStrings
from poisonbound.features.roles import Roles
from poisonbound.features.traffic import split_traffic


def certify(detector: Hypersphere, threat: Threat) -> Certificate:
    """Prove how many learned records it takes to get the target accepted, from the present state.

    Where the threat has a share or a horizon, the certificate's `share` is the share of the traffic
    that is proved safe.

    >>> detector = Hypersphere(geometry="euclidean", radius=1.0).fit(np.zeros((100, 2)))
    >>> certify(detector, Threat(target=[2.5, 0.0])).floor
    150
    """
    target = detector.fitted.encoding.encode_record(threat.target)
    sphere = detector.fitted.sphere
    certificate = certificate_for(sphere, target, threat.rounds)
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

    >>> detector = Hypersphere(geometry="euclidean", radius=1.0).fit(np.zeros((100, 2)))
    >>> trace = simulate(detector, Threat(target=[2.505, 0.0]))
    >>> trace.succeeded, trace.records.shape
    (True, (151, 2))
    """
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


@overload
def audit(normal: Any, targets: Any = None, *, by: str, **options: Any) -> Fleet: ...
@overload
def audit(normal: Any, targets: Any = None, *, by: None = None, **options: Any) -> Audit: ...
def audit(  # type: ignore[misc]
    normal: Any,
    targets: Any = None,
    *,
    policy: str | Sequence[str] | None = None,
    window: Number | None = None,
    geometry: str | ArrayLike | Kernel = "scaled",
    bandwidth: Number | None = None,
    radius: Number | None = None,
    false_alarms: Number | None = None,
    radius_rule: str | None = None,
    sigmas: Number | None = None,
    learns: str | None = None,
    drift_budget: Number | None = None,
    leak: Number | None = None,
    rate_limit: Number | None = None,
    reset_above: Number | None = None,
    rounds: int | None = None,
    horizon: int | None = None,
    risk: float = DEFAULT_RISK,
    min_points: Number | None = None,
    min_share: Number | None = None,
    max_false_alarms: Number | None = None,
    label: str | None = None,
    normal_label: object = None,
    time: str | None = None,
    time_format: str | None = None,
    ignore: Sequence[str] = (),
    text: Sequence[str] = (),
    categorical: Sequence[str] = (),
    number: Sequence[str] = (),
    integer: Sequence[str] = (),
    valid: Sequence[str] = (),
    detector: Any = None,
    retrain_every: Number | None = None,
    probe_arrivals: Number | None = None,
    by: str | None = None,
    jobs: Number | None = None,
    scheduler: str | None = None,
    quick: bool = False,
    seed: Number = 0,
) -> Audit | Fleet:
    """Find the floor, an attack and a remedy for each way of retraining on this traffic.

    `normal` and `targets` are 2-D arrays, or pandas, polars or Arrow tables. The keywords are the
    options of ``poisonbound audit``; `normal_label` is ``--normal``. `detector` is a scikit-learn,
    PyOD or River object to probe: copies are trained from its settings, and it is left as it was.
    With `by`, the answer is a `Fleet` with one audit for each group.

    >>> rows = np.random.default_rng(0).normal(size=(500, 2))
    >>> finding = audit(rows, [[9.0, 0.0]], policy="average-out").findings[0]
    >>> finding.points.floor, finding.points.attack
    (1002, 1002)
    """
    guards = Guards.checked(drift_budget, leak, rate_limit, reset_above)

    def design_for(policy: str, window: Number | None) -> SphereOptions:
        return SphereOptions.checked(
            policy=policy,
            window=window,
            geometry=geometry,
            bandwidth=bandwidth,
            radius=radius,
            false_alarms=false_alarms,
            radius_rule=radius_rule,
            sigmas=sigmas,
            learns=learns,
            guards=guards,
            seed=seed,
        )

    policies = [policy] if isinstance(policy, str) else policy or ()
    threat = Threat(None, rounds=rounds, horizon=horizon, risk=risk)
    thresholds = Thresholds.checked(min_points, min_share, max_false_alarms)
    request = Request(threat, thresholds, quick)
    options = family_options(
        Policies.checked(design_for, policies, window),
        policies,
        threat,
        detector,
        retrain_every=retrain_every,
        arrivals=probe_arrivals,
        false_alarms=false_alarms,
    )
    roles = Roles(
        label,
        normal_label,
        time,
        by,
        ignore,
        text,
        categorical,
        number,
        integer,
        valid,
        time_format,
    )
    workers = Workers.checked(jobs, scheduler)
    if by is not None:
        return run_fleet(split_groups(normal, roles, targets), options, request, workers)
    workers.refuse_without_groups()
    return run_audit(split_traffic(normal, roles, targets), options, request)
