"""The least lead that any silent attack needs, proved."""

from contextlib import suppress
from dataclasses import dataclass, replace

from poisonbound.families.rules.bounds.alignments import Alignment, alignments
from poisonbound.families.rules.bounds.holds import Holds
from poisonbound.families.rules.bounds.intervals.dependence import memory
from poisonbound.families.rules.bounds.intervals.series import Budget, OutOfWorkError
from poisonbound.families.rules.bounds.intervals.world import World
from poisonbound.families.rules.bounds.linear_program import Program
from poisonbound.families.rules.bounds.scanning import Scan
from poisonbound.families.rules.promql.pruning import pruned
from poisonbound.families.rules.question import Question

_WORK = 6_000_000
"""Intervals computed for one floor. With n boxes of phases, it may take √n times as many."""


@dataclass(frozen=True)
class LeadFloor:
    """No silent attack has a lead of fewer than `floor` samples.

    Attributes
    ----------
    floor
        None only if the target is `unreachable`: no attack of any length is silent.
    capped
        Whether the proof stopped at a limit on its length or work, so that more may be true.
    method
        How it was proved, in plain words.
    blocked
        Whether an alert fires from this start whatever is sent, ordinary traffic included. That
        says nothing about the rules' strength, so the floor is then 0.
    """

    floor: int | None
    unreachable: bool
    capped: bool
    method: str
    blocked: bool = False


_BLOCKED = LeadFloor(0, False, False, "nothing: an alert fires whatever is sent", blocked=True)
_LAGGED = "until then an alert fires during the hold, whatever was sent before it"
_UNREACHABLE = LeadFloor(None, True, False, "an alert fires during the hold, whatever came before")


def lead_floor(question: Question, *, longest: int) -> LeadFloor:
    """Prove a floor of at most `longest` samples, or that the target is unreachable.

    It holds at every alignment of evaluations against samples, and whatever other series do.
    """
    if _always_fires(question, 0):
        return _UNREACHABLE
    boxes = list(alignments(question))
    budget, found = Budget(0), _BLOCKED
    for box in boxes:
        budget.left += int(_WORK / len(boxes) ** 0.5)
        most = longest if found.blocked or found.floor is None else found.floor
        floor = _floor_in(question, box, budget, most, is_first=found.blocked)
        if found.blocked or not (floor.blocked or (floor.floor == most and floor.capped)):
            found = floor
    assert found.floor is not None
    lead = min(found.floor, memory(question.graph) // question.interval + 1)
    return _UNREACHABLE if found.capped and lead and _always_fires(question, lead) else found


def _floor_in(
    question: Question, box: Alignment, budget: Budget, longest: int, *, is_first: bool
) -> LeadFloor:
    """`is_first` says that no earlier box has given a floor."""
    lagged = _before_learning(question, box, longest)
    if lagged >= longest:
        return LeadFloor(longest, False, True, _LAGGED)
    found = _scanned(question, box, budget, longest, is_first)
    is_better = found.blocked or (found.floor or 0) >= lagged
    return found if is_better else LeadFloor(lagged, False, True, _LAGGED)


def _before_learning(question: Question, box: Alignment, longest: int) -> int:
    """The leads that are ruled out with no narrowing, as a lagged baseline is still all history.

    It is quick, and leaves a costly alert alone for as long as a simpler one fires.
    """
    graph, floor = question.graph, 0
    if longest <= question.hold or not any(x.range and x.range.offset > 0 for x in graph.nodes):
        return 0
    alerts = sorted(graph.alerts, key=lambda alert: len(pruned(graph, [alert])[0].nodes))
    question = replace(question, graph=replace(graph, alerts=tuple(alerts)))
    with suppress(OutOfWorkError, RecursionError):
        scan = Scan(World(question, box, Budget(_WORK // 8), has_past=True))
        holds = Holds(scan)
        while floor < longest and (count := holds.ruled_out()):
            if holds.was_inevitable():
                return 0  # The scan tells whether this start is blocked.
            scan.skip(floor := min(floor + count, longest))
    return floor


def _scanned(
    question: Question, box: Alignment, budget: Budget, longest: int, is_first: bool
) -> LeadFloor:
    scan = Scan(World(question, box, budget, has_past=True))
    floor, capped, method = 0, True, "bounds on every sample that a silent attacker can send"
    try:
        holds = Holds(scan)
        while floor < longest and not scan.is_blocked and (count := holds.ruled_out()):
            floor = min(floor + count, longest)
            while scan.sent < floor:
                scan.advance()
        was_blocked = scan.is_blocked
        if scan.has_paused:
            method += ", and the quiet evaluations that `for` forces"
        if floor < longest and not was_blocked and (program := Program(scan)).can_help():
            for lead in program.excluded(floor, longest):
                floor, method = lead + 1, "a linear program over all the attacker's samples"
        capped = floor >= longest or was_blocked
        # The last leads may be ruled out only by an alert that fires in their holds anyway.
        until = floor + question.hold - 1 if capped and is_first else 0
        while scan.sent < until and not scan.is_blocked:
            scan.advance()
    except (OutOfWorkError, RecursionError):
        pass
    # A program runs the scan ahead of the floor, and may leave the leads in between open.
    is_blocked = scan.is_blocked and capped and (floor >= longest or scan.sent <= floor)
    return _BLOCKED if is_blocked else LeadFloor(floor, False, capped, method)


def _always_fires(question: Question, lead: int) -> bool:
    """Whether an alert fires in any hold after `lead` samples or more, whatever came before."""
    budget = Budget(_WORK // 4)
    try:
        for box in alignments(question, any_start=True):
            scan = Scan(World(question, box, budget, has_past=False))
            scan.skip(lead)
            if not Holds(scan).fires():
                return False
    except (OutOfWorkError, RecursionError):
        return False
    return True
