"""The answer of ``poisonbound bound``, for people and as JSON."""

from collections.abc import Iterator
from dataclasses import dataclass

from poisonbound.core.certificate import Certificate
from poisonbound.families.sphere.bounds.count_search import Bracket
from poisonbound.families.sphere.bounds.without_data import Shift

SHOWN_BATCHES = 20


@dataclass(frozen=True)
class BoundAnswer:
    """Whichever of the three questions were asked. `rounds` is None if none are enough."""

    detector: str
    assumptions: tuple[str, ...]
    points: Certificate | None = None
    shift: Shift | None = None
    asks_rounds: bool = False
    rounds: Bracket | None = None


def document(answer: BoundAnswer) -> dict[str, object]:
    """The answer's JSON keys."""
    keys: dict[str, object] = {}
    if (points := answer.points) is not None:
        keys["points"] = {
            "floor": points.floor,
            "attack": points.attained,
            "unreachable": points.unreachable,
            "deadline": points.deadline,
            "replayed": False,
            "theorem": points.theorem,
            "reason": points.reason,
            "expected": points.expected,
            "schedule": points.schedule,
            "assumptions": points.assumptions,
        }
    if answer.shift is not None:
        keys |= {"shift": answer.shift.ceiling, "shift_attained": answer.shift.attained}
    if answer.asks_rounds:
        rounds = answer.rounds
        keys["rounds"] = None if rounds is None else rounds.floor
        keys["rounds_attained"] = rounds is not None and rounds.attained == rounds.floor
    return keys | {"assumptions": answer.assumptions}


def lines(answer: BoundAnswer) -> Iterator[str]:
    """The answer in plain words."""
    yield f"Detector: {answer.detector}"
    if answer.points is not None:
        yield from _points(answer.points)
    if answer.shift is not None:
        standing = "reached by a known attack" if answer.shift.attained else "a proved ceiling"
        yield f"Shift:    {answer.shift.ceiling:.10g} radii, {standing}"
    if answer.asks_rounds:
        yield f"Rounds:   {_rounds(answer.rounds)}"
    yield "Assumed:"
    yield from (f"  {assumption}" for assumption in answer.assumptions)


def _points(points: Certificate) -> Iterator[str]:
    if points.floor is None:
        yield f"Floor:    unreachable: {points.reason} (proved: {points.theorem})"
        return
    if points.floor == 0:
        yield "Floor:    0 records: the target is already accepted"
        return
    yield f"Floor:    {_records(points.floor)} (proved: {points.theorem})"
    if points.attained is None:
        yield "Attack:   not found by formula; `poisonbound audit` searches on your data"
    elif points.attained == points.floor:
        yield "Attack:   the same, so the answer is exact (by formula, not replayed)"
    else:
        yield f"Attack:   {_records(points.attained)} (by formula, not replayed)"
    if points.schedule:
        shown = ", ".join(map(str, points.schedule[:SHOWN_BATCHES]))
        more = ", … (--json lists all)" if len(points.schedule) > SHOWN_BATCHES else ""
        yield f"Batches:  {shown}{more}"
    if points.expected is not None:
        yield f"Expected: {_records(points.expected)}; no floor: about half of runs cost less"


def _records(count: int) -> str:
    size = f" ({len(str(count)):,} digits)" if count >= 10**21 else ""
    return f"{count:,} record{'s' * (count != 1)}{size}"


def _rounds(rounds: Bracket | None) -> str:
    if rounds is None:
        return "no number of retrainings is enough for so few records"
    exact = "are needed, and enough" if rounds.attained == rounds.floor else "at the least"
    return f"{rounds.floor:,} {exact}"
