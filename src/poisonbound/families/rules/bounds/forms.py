"""Read a node as a weighted sum of other nodes. See docs/proofs/rule-bands.md."""

from dataclasses import dataclass

from poisonbound.families.rules.bounds.intervals.world import World
from poisonbound.families.rules.graph import Op

CONSTANT = -1
"""The term that stands for the number 1."""
ERROR = 2.0**-44
"""Bounds the rounding error of a form, relative to the sum of its terms' weighted sizes."""
_DEEPEST = 6
_MOST_SCALE = 1e12
_MOST_TERMS = 16


@dataclass(frozen=True)
class Form:
    """The coefficient of each node, and its weight: the coefficient with nothing cancelled."""

    terms: dict[int, tuple[float, float]]

    @staticmethod
    def single(at: int) -> "Form":
        return Form({at: (1.0, 1.0)})

    def __add__(self, other: "Form") -> "Form":
        terms = dict(self.terms)
        for at, (coefficient, weight) in other.terms.items():
            before = terms.get(at, (0.0, 0.0))
            terms[at] = before[0] + coefficient, before[1] + weight
        return Form(terms)

    def times(self, coefficient: float, weight: float | None = None) -> "Form":
        scale = abs(coefficient) if weight is None else weight
        return Form({at: (c * coefficient, w * scale) for at, (c, w) in self.terms.items()})

    def without(self, at: int) -> "Form":
        return Form({other: term for other, term in self.terms.items() if other != at})

    @property
    def is_moderate(self) -> bool:
        """Whether moderate numbers can neither overflow in it, nor lose much to underflow."""
        return len(self.terms) <= _MOST_TERMS and all(
            weight <= _MOST_SCALE**2 if at == CONSTANT else 1 / _MOST_SCALE <= weight <= _MOST_SCALE
            for at, (_, weight) in self.terms.items()
        )


def form_of(world: World, at: int, depth: int = _DEEPEST) -> Form:
    """A series that is learned from stays one term, so that narrowing it takes effect."""
    at = world.origin(at)
    is_whole = world.series[at].is_learned and world.nodes[at].op is not Op.NUMBER
    return Form.single(at) if is_whole else opened(world, at, depth)


def opened(world: World, at: int, depth: int = _DEEPEST) -> Form:
    """Open up sums, differences and multiples. It holds at each tick from 0 on."""
    node, form = world.nodes[at], None
    if node.op is Op.NUMBER:
        form = Form.single(CONSTANT).times(node.numbers[0])
    elif depth and node.op in (Op.ADD, Op.SUBTRACT):
        left, right = (form_of(world, other, depth - 1) for other in node.inputs)
        form = left + right.times(1.0 if node.op is Op.ADD else -1.0)
    elif depth and node.op in (Op.MULTIPLY, Op.DIVIDE):
        first, second = (number_of(world, other) for other in node.inputs)
        if second:
            factor = second if node.op is Op.MULTIPLY else 1 / second
            form = form_of(world, node.inputs[0], depth - 1).times(factor)
        elif first and node.op is Op.MULTIPLY:
            form = form_of(world, node.inputs[1], depth - 1).times(first)
    return form if form and form.is_moderate else Form.single(at)


def difference(world: World, test: int) -> Form:
    """The left side of a comparison less its right side."""
    left, right = (form_of(world, at) for at in world.nodes[test].inputs)
    return left + right.times(-1.0)


def number_of(world: World, at: int) -> float | None:
    node = world.nodes[world.origin(at)]
    return node.numbers[0] if node.op is Op.NUMBER else None


def variance_under(world: World, at: int) -> int | None:
    """The variance over a range that this node is the square root of, if it is one."""
    node = world.nodes[world.origin(at)]
    if node.op is not Op.SQRT:
        return None
    inner = world.origin(node.inputs[0])
    return inner if world.nodes[inner].op is Op.STDVAR_OVER_TIME else None
