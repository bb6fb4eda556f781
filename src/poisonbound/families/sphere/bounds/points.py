"""Proved floors on the records that get a target accepted."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.core.certificate import Certificate
from poisonbound.core.threat import ANY_ROUNDS, Rounds
from poisonbound.families.sphere.bounds import guards, make_cases, rounding, theorems
from poisonbound.families.sphere.bounds.case_floors import CASES_AT_ONCE, case_floors, most_learned
from poisonbound.families.sphere.bounds.cases import Cases
from poisonbound.families.sphere.bounds.refine import refined
from poisonbound.families.sphere.bounds.states import States
from poisonbound.families.sphere.bounds.theorems import NoTheorem, Theorem, theorem_for
from poisonbound.families.sphere.snapshot import Snapshot

REFINED_TARGETS = 64
AIMED_PAIRS = 40_000
"""So many pairs of a state and a target get a floor of their own; the rest share one a state."""
FEW_TARGETS = 8
CACHED_CELLS, FEWEST_PAIRS = 2**16, 256


def points_floor(
    snapshot: Snapshot, target: Vector, rounds: Rounds, *, refine: bool = True
) -> Certificate:
    """What is proved about a target that the detector rejects.

    Parameters
    ----------
    target
        In the snapshot's space.
    rounds
        At most this many retrainings, with any batch in each. None is one retraining per record.
    sharpen
        Whether to run the slower searches for a higher floor.

    >>> from poisonbound.families.sphere.retraining import Retraining
    >>> origin = np.zeros(2)
    >>> snapshot = Snapshot(Retraining(), 100, origin, 1.0, origin, 0.25, 1.0)
    >>> points_floor(snapshot, np.array([3.0, 0.0]), None).floor
    200
    """
    cases = make_cases.snapshot_cases(snapshot, np.asarray(target, float)[None], rounds)
    theorem = theorem_for(snapshot.retraining, rounds is not None)
    assumptions = (*theorems.assumptions(snapshot.retraining, rounds), rounding.ASSUMPTION)
    with np.errstate(all="ignore"):
        certificate = _guarded(cases) or _proved(cases, theorem, refine)
    return replace(certificate, assumptions=(*assumptions, *certificate.assumptions))


def target_floors(
    snapshot: Snapshot, targets: Matrix, rounds: Rounds, *, refine: bool = True
) -> Vector:
    """A floor for each target: 0 if accepted, infinite if unreachable, NaN with no theorem.

    Only the least floors get the slower searches of `points_floor`, so others may be below its.
    """
    floors = _unless_accepted(make_cases.snapshot_cases(snapshot, targets, rounds))
    least = math.inf
    for place in np.argsort(floors)[: REFINED_TARGETS * refine]:
        if 0 < floors[place] < least:
            floor = points_floor(snapshot, targets[place], rounds).floor
            floors[place] = math.inf if floor is None else _rounded_down(floor)
        least = min(least, floors[place])
    return floors


def state_floors(states: States, targets: Matrix, rounds: Rounds) -> Vector:
    """The least floor over the targets, from each state.

    Values read as in `target_floors`. They may be lower than its least, as they skip its slower
    searches, ``oldest-out`` is bounded along one direction, and the farther of very many targets
    are bounded together.
    """
    centres = states.centres
    if not len(targets) or not len(centres):
        return np.full(len(centres), np.inf)
    has_reset = states.retraining.guards.reset_above is not None
    if not (states.retraining.floor_reads_points or has_reset or rounds not in (None, ANY_ROUNDS)):
        states = replace(states, rows=None)

    least = partial(_least_over, targets=targets, rounds=rounds)
    if centres.shape[1] == 1:
        chosen = make_cases.neighbours(centres, targets)
        return least(states, chosen[:, :1] if (chosen[:, 0] == chosen[:, 1]).all() else chosen)
    aimed = max(AIMED_PAIRS // len(centres), 1)
    aimed = len(targets) if len(targets) <= aimed + 1 else aimed
    if aimed == len(targets) <= FEW_TARGETS:
        return least(states, np.tile(np.arange(len(targets)), (len(centres), 1)))
    chosen = np.vstack(list(make_cases.nearest(centres, targets, min(aimed + 1, len(targets)))))
    floors, places, done = np.full(len(centres), np.inf), np.arange(len(centres)), 0
    while done < aimed and len(places):
        # A state is settled once no farther target, in any direction, can cost less.
        stop, left = min(FEW_TARGETS * done or 1, aimed), states.among(places)
        own = _least(np.column_stack([floors[places], least(left, chosen[places, done:stop])]))
        rest = least(left, chosen[places, stop : stop + 1], any_heading=True)
        floors[places] = _least(np.column_stack([own, rest])) if stop == aimed else own
        places, done = places[~(rest >= own)], stop
    return floors


def _least_over(
    states: States, chosen: Counts, targets: Matrix, rounds: Rounds, any_heading: bool = False
) -> Vector:
    """Each state's least floor over the targets that its row of `chosen` lists.

    Closed forms take few states at a time, to stay in the processor's cache. Scans take all.
    """
    (total, width), each = states.centres.shape, chosen.shape[1]
    if not each:
        return np.full(total, np.inf)
    pairs, floors = np.clip(CACHED_CELLS // width, FEWEST_PAIRS, CASES_AT_ONCE), np.empty(total)
    size = max(pairs // each, 1) if states.rows is None else total
    for part in np.split(np.arange(total), range(size, total, size)):
        repeated = states.among(np.repeat(part, each))
        cases = make_cases.state_cases(repeated, targets.take(chosen[part].ravel(), 0), rounds)
        cases = replace(cases if states.running else rounding.slid(cases), onward=width == 1)
        found = _unless_accepted(replace(cases, heading=None) if any_heading else cases)
        floors[part] = _least(found.reshape(len(part), each))
    return floors


def _rounded_down(count: int) -> float:
    return float(count) if float(count) <= count else math.nextafter(float(count), 0)


def _least(floors: Matrix) -> Vector:
    """Each row's least floor, which is unknown if one is, unless a target is accepted already."""
    return np.where((floors == 0).any(axis=1), 0, floors.min(axis=1))


def _unless_accepted(cases: Cases) -> Vector:
    rejected = cases.distance > cases.radius
    floors = np.zeros(len(rejected))
    floors[rejected] = case_floors(cases.among(rejected))
    return floors


def _unreachable(theorem: str, reason: str) -> Certificate:
    return Certificate(None, unreachable=True, theorem=theorem, reason=reason)


def _guarded(cases: Cases) -> Certificate | None:
    if guards.beyond_budget(cases)[0]:
        return _unreachable("drift budget", "the target lies beyond the drift budget")
    if guards.beyond_reset(cases)[0]:
        return _unreachable(
            "reset", "a sphere that accepts the target rejects too many trusted rows"
        )
    if guards.frozen(cases)[0]:
        return _unreachable("no radius", "with no radius, the detector learns only its own centre")
    return None


def _proved(cases: Cases, theorem: Theorem | NoTheorem, refine: bool) -> Certificate:
    if isinstance(theorem, NoTheorem):
        return Certificate(None, reason=theorem.reason)
    floor = case_floors(cases)[0]
    if math.isfinite(floor):
        certificate = Certificate(int(floor), theorem=theorem.name)
        if refine:
            certificate = refined(certificate, cases, theorem)
        if certificate.floor is not None and certificate.floor <= most_learned(cases):
            return certificate
    if cases.rounds is None or np.isinf(case_floors(replace(cases, rounds=None))[0]):
        return _unreachable(theorem.name, "the sphere never reaches that far, whatever it learns")
    limited = "" if cases.retraining.guards.rate_limit is None else " under the rate limit"
    rounds = f"{cases.rounds:,} round{'s' * (cases.rounds != 1)}"
    reason = f"no batches reach the target in {rounds}{limited}, but more rounds may"
    return replace(_unreachable(theorem.name, reason), deadline=cases.rounds)
