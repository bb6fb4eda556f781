"""Every series that a selector may find: those that are given, and those that rules write."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from promql_parser import MatchOp, VectorSelector

from poisonbound.families.rules.graph import Labels
from poisonbound.families.rules.promql.labels import NAME, pattern, written
from poisonbound.families.rules.promql.nodes import UnsupportedError

GIVEN = -1
"""The writer of a series that comes with the data."""


class Matcher(NamedTuple):
    name: str
    value: str
    is_pattern: bool = False
    is_negated: bool = False

    def accepts(self, value: str, version: int) -> bool:
        if self.is_pattern:
            return bool(pattern(self.value, version).fullmatch(value)) != self.is_negated
        return (value == self.value) != self.is_negated


Selector: TypeAlias = tuple[Matcher, ...]


def matchers_of(selector: VectorSelector) -> Selector:
    if selector.matchers.or_matchers:
        raise UnsupportedError("it has `or` between label matchers, which Prometheus rejects")
    named = [Matcher(NAME, selector.name)] if selector.name else []
    patterns, negated = (MatchOp.Re, MatchOp.NotRe), (MatchOp.NotEqual, MatchOp.NotRe)
    others = selector.matchers.matchers
    return (*named, *(Matcher(m.name, m.value, m.op in patterns, m.op in negated) for m in others))


class Stored(NamedTuple):
    """A series, and the position among all rules of the one that writes it."""

    labels: Labels
    writer: int


class Unknown(NamedTuple):
    """The output of a rule that cannot be modelled, of which only some `labels` are known."""

    labels: Mapping[str, str]
    reason: str
    has_input: bool


class Catalog:
    """An index of series by label. The given series come first, in their order."""

    def __init__(self, series: Sequence[Labels], version: int) -> None:
        self.version = version
        self.stored: list[Stored] = []
        self.unknown: list[Unknown] = []
        self._index: dict[Stored, int] = {}
        self._postings: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        for labels in series:
            self._append(Stored(labels, GIVEN))

    def add(self, series: Stored) -> int:
        if series not in self._index:
            self._append(series)
        return self._index[series]

    def select(self, selector: Selector) -> list[int]:
        """The series that match, ordered by their labels."""
        is_named = any(m.name == NAME and not m.accepts("", self.version) for m in selector)
        for labels, reason, has_input in self.unknown:
            if (is_named or has_input) and all(
                m.accepts(labels[m.name], self.version) for m in selector if m.name in labels
            ):
                raise UnsupportedError(reason)
        found: dict[Labels, int] = {}
        for at in self.matching(selector):
            labels_ = self.stored[at].labels
            if found.setdefault(labels_, at) != at:
                raise UnsupportedError(f"it reads {written(labels_)}, which has two sources")
        return [found[labels] for labels in sorted(found)]

    def matching(self, selector: Selector) -> set[int]:
        # The parser makes sure that some matcher rejects the empty value.
        optional = [m for m in selector if m.accepts("", self.version)]
        required = [self._unlike_empty(m) for m in selector if m not in optional]
        found = set.intersection(*sorted(required, key=len))
        for matcher in optional:
            found -= self._unlike_empty(matcher)
        return found

    def _unlike_empty(self, matcher: Matcher) -> set[int]:
        """The series that the matcher treats otherwise than one without its label."""
        postings = self._postings[matcher.name]
        if matcher.value and not matcher.is_pattern:
            return postings.get(matcher.value, set())
        empty = matcher.accepts("", self.version)
        unlike = (
            s for value, s in postings.items() if matcher.accepts(value, self.version) != empty
        )
        return set().union(*unlike)

    def _append(self, series: Stored) -> None:
        self._index[series] = len(self.stored)
        for name, value in series.labels:
            self._postings[name][value].add(len(self.stored))
        self.stored.append(series)
