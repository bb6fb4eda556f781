"""The audit, as the command line and Python both call it."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, overload

from poisonbound.auditing.choosing import ProbeOptions, family_options
from poisonbound.auditing.neighbours import NeighbourOptions
from poisonbound.auditing.refitting import Refitting
from poisonbound.auditing.workers import Workers
from poisonbound.core.log import log_warning
from poisonbound.core.options import (
    REQUIRED,
    as_given,
    callback,
    option,
    options_of,
    switch,
    with_options,
)
from poisonbound.core.threat import Threat
from poisonbound.families.request import Progress, Request, Thresholds
from poisonbound.families.sphere.choices import Policy
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.options import POLICIES, DetectorOptions
from poisonbound.features.roles import Roles
from poisonbound.files.reading import Reading

if TYPE_CHECKING:
    from poisonbound.auditing.fleet import Fleet
    from poisonbound.core.results import Audit

TARGETS = "The records to get accepted: rows, a table, or the path of a file or of several."
PROGRESS = "A function that is called with the name of each stage of the work."


@overload
def audit(normal: Any, targets: Any = None, *, by: str, **options: Any) -> "Fleet": ...
@overload
def audit(normal: str | PathLike[str], targets: Any = None, **options: Any) -> "Audit | Fleet": ...
@overload
def audit(normal: Any, targets: Any = None, *, by: None = None, **options: Any) -> "Audit": ...
@with_options
def audit(
    normal: Any = option(
        None,
        "The traffic: a file's path, a 2-D array, or a pandas, polars or Arrow table.",
        as_given,
        default=REQUIRED,
    ),
    targets: Any = option(None, f"{TARGETS} Default: the rows that ‹label› marks.", as_given),
    *,
    policy: Sequence[str] = option(
        "POLICY",
        f"How the detector retrains: {POLICIES}. Default: all that the other options allow.",
        Policy.named,
        repeatable=True,
    ),
    given: DetectorOptions = options_of(DetectorOptions, without="policy", geometry=None),
    refitting: Refitting = options_of(Refitting),
    near: NeighbourOptions = options_of(NeighbourOptions),
    guards: Guards = options_of(Guards),
    threat: Threat = options_of(Threat, target=None),
    thresholds: Thresholds = options_of(Thresholds),
    roles: Roles = options_of(Roles),
    probe: ProbeOptions = options_of(ProbeOptions),
    workers: Workers = options_of(Workers),
    reading: Reading = options_of(Reading),
    quick: bool = switch("Leave out the traffic share and the advice, which take longest."),
    progress: Progress | None = callback(PROGRESS),
) -> "Audit | Fleet":
    """Tell how much poison gets a bad record past a detector that retrains on this traffic.

    For each way of retraining, it finds a proved floor, an attack and a remedy. The result is an
    `Audit`. With `by`, or for a reply from Prometheus, it is a `Fleet` of one audit a group.
    Where `learns`, `radius_rule`, `scales` or `retrain_every` is left out, the findings assume
    accepted, fixed, frozen and 1, and a gate must also hold for the other choices.

    >>> import numpy as np
    >>> rows = np.random.default_rng(0).normal(size=(500, 2))
    >>> finding = audit(rows, [[9.0, 0.0]], policy="average-out").findings[0]
    >>> finding.points.floor, finding.points.attack
    (1002, 1002)
    """
    from poisonbound.auditing.fleet import run_fleet
    from poisonbound.auditing.run import run_audit
    from poisonbound.files.source import paths_in, read_source, read_targets

    request, progress = Request(threat, thresholds, quick), progress or (lambda _: None)
    options = family_options(given, guards, policy, probe, threat, refitting, near, normal)
    is_only_for_targets = paths_in(targets) and not paths_in(normal)
    source = read_source(normal, Reading() if is_only_for_targets else reading, roles)
    if source.is_reply:
        log_warning("If alert rules watch this metric, `poisonbound rules audit` audits those.")
    records = read_targets(targets, reading, source)
    found: Audit | Fleet
    if source.roles.by is None:
        workers.refuse_without_groups()
        found = run_audit(source.traffic(records), options, request, progress)
    else:
        found = run_fleet(source.groups(records), options, request, workers, progress)
    name = next((path.name for path in paths_in(normal)), found.source)
    return replace(found, source=name, read_from=(*paths_in(normal), *paths_in(targets)))
