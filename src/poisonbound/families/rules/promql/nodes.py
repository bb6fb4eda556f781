"""Build the nodes of a graph, sharing equal ones and leaving out those that change nothing."""

import struct
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_RULE_NODES
from poisonbound.families.rules.graph import Clock, Node, Op

_FOLDED: dict[Op, Callable[[float, float], Any]] = {
    Op.ADD: np.add,
    Op.SUBTRACT: np.subtract,
    Op.MULTIPLY: np.multiply,
    Op.DIVIDE: np.divide,
    Op.MODULO: np.fmod,
    Op.POWER: np.power,
    Op.GREATER: np.greater,
    Op.GREATER_OR_EQUAL: np.greater_equal,
    Op.EQUAL: np.equal,
    Op.NOT_EQUAL: np.not_equal,
}
_UNITS = {Op.SUM, Op.AVG, Op.MIN, Op.MAX}
"""Of a single series, these give that series."""
_AGGREGATIONS = {Op.FIRST, Op.COUNT, Op.STDVAR, Op.QUANTILE, *_UNITS}


class UnsupportedError(Exception):
    """A rule cannot be modelled exactly. The message says why, and calls the rule "it"."""


class Nodes:
    """A growing list of nodes, which starts with `data` data nodes."""

    def __init__(self, data: int) -> None:
        self.all = [Node(Op.DATA, None)] * data
        self._known: dict[object, int] = {}

    def add(self, node: Node) -> int:
        """The index of this node, or of an equal one."""
        # As bytes, NaN equals itself and 0 differs from -0.
        key = (*node[:3], node.range, *(struct.pack("d", number) for number in node.numbers))
        if key not in self._known:
            self._known[key] = self.append(node)
        return self._known[key]

    def append(self, node: Node) -> int:
        """The index of a new node that comes after all others, and that nothing shares."""
        if len(self.all) >= MAX_RULE_NODES:
            raise InputError(
                f"the rules compute more than {MAX_RULE_NODES:,} series from this data; "
                "audit fewer series or rules at a time"
            )
        self.all.append(node)
        return len(self.all) - 1

    def number(self, clock: Clock | None, value: float) -> int:
        return self.add(Node(Op.NUMBER, clock, numbers=(float(value),)))

    def constant(self, at: int) -> float | None:
        """The node's value, if it is a constant."""
        return self.all[at].numbers[0] if self.all[at].op is Op.NUMBER else None

    def apply(self, op: Op, *inputs: int, numbers: tuple[float, ...] = ()) -> int:
        clock = self.all[inputs[0]].clock
        if len(inputs) == 1 and op in _UNITS:
            return inputs[0]
        if len(inputs) == 2 and (right := self.constant(inputs[1])) is not None:
            if op is Op.AND or (op is Op.WHERE and right == 1):
                return inputs[0]
            if op in _FOLDED and (left := self.constant(inputs[0])) is not None:
                with np.errstate(all="ignore"):
                    return self.number(clock, _FOLDED[op](left, right))
        return self.add(Node(op, clock, inputs, numbers))

    def with_number(self, op: Op, at: int, value: float) -> int:
        return self.apply(op, at, self.number(self.all[at].clock, value))

    def first(self, inputs: Iterable[int]) -> int:
        """The first of these that is present."""
        kept: dict[int, None] = {}
        for at in inputs:
            node = self.all[at]
            is_implied = node.op is Op.UNLESS and kept.keys() >= set(self._choices(node.inputs[1]))
            kept.update(dict.fromkeys(self._choices(node.inputs[0] if is_implied else at)))
            if node.op is Op.NUMBER:
                break
        return self.apply(Op.FIRST, *kept) if len(kept) > 1 else next(iter(kept))

    def are_exclusive(self, nodes: Sequence[int]) -> bool:
        """Whether at most one of them can be present at a time, as with the sides of an ``or``."""
        return all(
            self._excludes(a, b) or self._excludes(b, a)
            for pair in combinations(nodes, 2)
            for a in self._choices(pair[0])
            for b in self._choices(pair[1])
        )

    def _choices(self, at: int) -> tuple[int, ...]:
        return self.all[at].inputs if self.all[at].op is Op.FIRST else (at,)

    def _excludes(self, a: int, b: int) -> bool:
        """Whether `a` needs a node to be absent that `b` needs to be present."""
        needed = (self.all[at] for at in self._needs(a))
        absent = {at for n in needed if n.op is Op.UNLESS for at in self._choices(n.inputs[1])}
        return any(absent.issuperset(self._choices(at)) for at in self._needs(b))

    def _needs(self, at: int) -> set[int]:
        """Nodes that are present wherever this one is."""
        found, waiting = set(), [at]
        while waiting:
            if (at := waiting.pop()) not in found:
                found.add(at)
                node = self.all[at]
                if node.op not in _AGGREGATIONS:
                    waiting += node.inputs[:1] if node.op is Op.UNLESS else node.inputs
        return found
