"""One audit, from traffic to findings."""

from collections.abc import Callable

from poisonbound.auditing.alternatives import alternatives_of, variants_of
from poisonbound.auditing.costs import cost_of, silent_cost_of
from poisonbound.auditing.gate import judge
from poisonbound.auditing.history import history_of, seconds_of
from poisonbound.auditing.request import Progress, Request
from poisonbound.auditing.targets import already_accepted, shown_targets
from poisonbound.core.errors import InputError
from poisonbound.core.findings import Finding, Target
from poisonbound.core.results import Assumed, Audit, Input
from poisonbound.families.external.probing import Probing
from poisonbound.families.sphere.audit.advice import advise
from poisonbound.families.sphere.audit.false_alarms import false_alarms
from poisonbound.families.sphere.audit.kernel_notes import bandwidth_of, kernel_notes
from poisonbound.families.sphere.audit.subject import AuditedSphere, subjects_of
from poisonbound.families.sphere.audit.traffic_share import Shares
from poisonbound.families.sphere.choices import Policy
from poisonbound.families.sphere.engine.protocol import linear
from poisonbound.features.traffic import Traffic

NO_TARGETS = "a gate needs real targets: give ‹label›, ‹targets› or ‹target›"


def run_audit(traffic: Traffic, request: Request, progress: Progress = lambda _: None) -> Audit:
    """Audit each of the brief's detectors on this traffic, telling `progress` of each stage."""
    if request.thresholds and not len(traffic.targets):
        raise InputError(NO_TARGETS)
    if request.probe is None:
        return _audit_spheres(traffic, request, progress, shown_targets)
    progress(f"Fitting and checking {request.probe.name}")
    probing = Probing.start(traffic, request, request.probe)
    hardened = _audit_spheres(
        traffic, probing.hardened_request, progress, lambda _: probing.targets
    )
    return probing.added_to(hardened, progress)


def _audit_spheres(
    traffic: Traffic,
    request: Request,
    progress: Progress,
    shown: Callable[[AuditedSphere], list[Target]],
) -> Audit:
    progress("Fitting the detector")
    subjects = subjects_of(traffic, request)
    work = [(subject, target) for subject in subjects for target in shown(subject)]
    findings = []
    for done, (subject, target) in enumerate(work):
        progress(f"Attacking {subject.policy}: finding {done + 1} of {len(work)}")
        findings.append(_finding(subject, target, request.threat.rounds))
    shares = Shares(subjects[0].fitted, request.threat)
    if not request.quick:
        findings = shares.added_to(findings, subjects, progress)
    progress("Measuring false alarms")
    measured = [false_alarms(subject) for subject in subjects]
    progress("Trying other ways of retraining")
    variants = variants_of(subjects)
    alternatives = alternatives_of(variants, findings, request.threat.rounds)
    progress("Trying guards")
    return Audit(
        input=input_of(traffic, kernel_notes(subjects)),
        detector=_assumed(subjects, request.threat.rounds),
        false_alarms={each.policy: alarms for each, alarms in zip(subjects, measured, strict=True)},
        already_accepted=already_accepted(subjects),
        findings=tuple(sorted(findings, key=lambda finding: finding.weakness)),
        advice=() if request.quick else advise(subjects, measured),
        gate=judge(request, subjects, variants, measured, shares),
        alternatives=alternatives,
    )


def _finding(subject: AuditedSphere, target: Target, rounds: int | None) -> Finding:
    sphere, traffic = subject.sphere, subject.traffic
    points = cost_of(subject.fitted, target.vector, rounds)
    timed = traffic.times is not None
    return Finding(
        policy=subject.policy,
        target=target,
        gap=sphere.length_to(target.vector) / sphere.radius - 1,
        points=points,
        points_silent=silent_cost_of(subject.fitted, target.vector, rounds),
        seconds=seconds_of(points.floor, points.attack, traffic.interval) if timed else None,
        history=history_of(subject, target.vector, points, rounds),
    )


def input_of(traffic: Traffic, notes: tuple[str, ...] = ()) -> Input:
    """What was read."""
    return Input(
        rows=traffic.rows,
        normal_rows=len(traffic.normal),
        target_rows=len(traffic.targets),
        skipped_rows=traffic.skipped_rows,
        columns=traffic.kinds,
        interval=traffic.interval,
        notes=traffic.notes + notes,
    )


def _assumed(subjects: list[AuditedSphere], rounds: int | None) -> Assumed:
    typical = min(subjects, key=lambda subject: subject.policy is Policy.GROW)
    sphere, band = typical.sphere, None
    if typical.traffic.encoding.width == 1 and not typical.design.has_kernel:
        sphere = linear(sphere, "a band")
        lows, highs = sphere.mapping.box(sphere.centroid, sphere.radius)
        band = float(lows[0]), float(highs[0])
    return Assumed(
        retraining=typical.design.retraining,
        geometry=typical.design.geometry_name,
        window=sphere.count,
        radius=sphere.radius,
        windows={subject.policy: subject.sphere.count for subject in subjects},
        rounds=rounds,
        band=band,
        bandwidth=bandwidth_of(typical),
    )
