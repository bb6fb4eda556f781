"""Whether an alert is surely active at a tick, as a number that guides the search for its edge.

A margin is positive only if the alert is active for all values in the intervals. Its size proves
nothing. See docs/proofs/rule-intervals.md and docs/proofs/rule-bands.md.
"""

from collections.abc import Callable
from math import inf

from poisonbound.families.rules.bounds.band_forms import LowerBound
from poisonbound.families.rules.bounds.forms import (
    CONSTANT,
    Form,
    difference,
    form_of,
    number_of,
    variance_under,
)
from poisonbound.families.rules.bounds.intervals.values import MAY_BE_ABSENT, NAN, TINY
from poisonbound.families.rules.bounds.intervals.world import World
from poisonbound.families.rules.graph import Node, Op

Margin = Callable[[int], float]
ORDERINGS = (Op.GREATER, Op.GREATER_OR_EQUAL)
_DEEPEST = 5


def margin_of(world: World, at: int, depth: int = _DEEPEST) -> Margin:
    """The margin by which a node is present, at a tick from 0 on."""
    node = world.nodes[world.origin(at)]
    parts = [(other, depth - 1) for other in node.inputs]
    if depth and node.op is Op.FIRST:
        return _any([margin_of(world, *part) for part in parts])
    if depth and node.op is Op.AND:
        return _all([margin_of(world, *part) for part in parts])
    if depth and node.op is Op.UNLESS:
        return _all([margin_of(world, *parts[0]), _absence(world, node.inputs[1])])
    if depth and node.op is Op.WHERE and world.nodes[node.inputs[1]].op in ORDERINGS:
        kept, test = node.inputs
        holds = _holding(world, test)
        is_compared = kept in world.nodes[test].inputs
        return holds if is_compared else _all([holds, margin_of(world, *parts[0])])
    series = world.series[at]
    if node.op is Op.WHERE and _is_nan_test(world.nodes[node.inputs[1]], node.inputs[0]):
        tested = world.series[node.inputs[0]]
        return lambda tick: inf if tested[tick] is NAN else -inf
    return lambda tick: -inf if series[tick][2] & MAY_BE_ABSENT else inf


def _is_nan_test(test: Node, at: int) -> bool:
    """Only NaN differs from itself."""
    return test.op is Op.NOT_EQUAL and test.inputs == (at, at)


def _absence(world: World, at: int) -> Margin:
    """The margin by which a node is absent. A comparison with NaN, or with nothing, is."""
    node, series = world.nodes[at], world.series[at]
    if node.op is not Op.WHERE or (test := world.nodes[node.inputs[1]]).op is not Op.GREATER:
        return lambda tick: inf if series[tick][0] > series[tick][1] else -inf
    left, right = (world.series[each] for each in test.inputs)

    def failing(tick: int) -> float:
        a, b = left[tick], right[tick]
        if a[0] > a[1] or b[0] > b[1]:
            return inf
        return TINY if a[1] == b[0] else b[0] - a[1]

    return failing


def _any(margins: list[Margin]) -> Margin:
    def greatest(tick: int) -> float:
        best = -inf
        for margin in margins:
            if (found := margin(tick)) > 0:
                return found
            best = max(best, found)
        return best

    return greatest


def _all(margins: list[Margin]) -> Margin:
    return lambda tick: min([margin(tick) for margin in margins])


def _holding(world: World, test: int) -> Margin:
    left, right = (world.series[at] for at in world.nodes[test].inputs)
    tie = TINY if world.nodes[test].op is Op.GREATER_OR_EQUAL else 0.0

    def plain(tick: int) -> float:
        a, b = left[tick], right[tick]
        if a[2] or b[2]:
            return -inf
        return tie if a[0] == b[1] else a[0] - b[1]

    sharp, has_band = _positive(world, difference(world, test), _DEEPEST)
    if not has_band:
        return plain
    return lambda tick: found if (found := sharp(tick)) > -inf else plain(tick)


def _positive(world: World, form: Form, depth: int) -> tuple[Margin, bool]:
    """The margin by which a form is positive, and whether that bounds some band as a whole."""
    join, cases = _cases(world, form) if depth else (_all, [])
    if cases and all(case.is_moderate for case in cases):
        margins, bands = zip(*(_positive(world, case, depth - 1) for case in cases), strict=True)
        return join(list(margins)), any(bands)
    bound = LowerBound(world, form)
    return bound.sign, bool(bound.pairs)


def _cases(world: World, form: Form) -> tuple[Callable[[list[Margin]], Margin], list[Form]]:
    """Simpler forms, of which any or all being positive makes this one positive."""
    for at, (coefficient, weight) in form.terms.items():
        if at == CONSTANT or abs(coefficient) < weight:
            continue
        node, rest = world.nodes[at], form.without(at)
        inner = [form_of(world, other).times(coefficient) for other in node.inputs]
        if node.op is Op.ABS and coefficient > 0:
            return _any, [rest + inner[0], rest + inner[0].times(-1.0)]
        if node.op is (Op.SMALLER if coefficient > 0 else Op.LARGER):
            return _all, [rest + each for each in inner]
        is_alone = rest.terms.keys() <= {CONSTANT}
        if node.op is Op.DIVIDE and is_alone and _is_spread(world, node.inputs[1]):
            constant = rest.terms.get(CONSTANT, (0.0, 0.0))
            return _all, [inner[0] + form_of(world, node.inputs[1]).times(*constant)]
    return _all, []


def _is_spread(world: World, at: int) -> bool:
    """A deviation, perhaps kept from zero by a constant. It is never negative, nor -0."""
    node = world.nodes[world.origin(at)]
    if node.op not in (Op.ADD, Op.LARGER):
        return variance_under(world, at) is not None
    return any(
        variance_under(world, a) is not None and (number_of(world, b) or 0) > 0
        for a, b in (node.inputs, node.inputs[::-1])
    )
