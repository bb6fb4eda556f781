"""The detectors that the user may really run, where they left a choice unstated."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from poisonbound.auditing.history import cost_from, seconds_of
from poisonbound.core.findings import Finding
from poisonbound.core.results import Alternative
from poisonbound.families.protocol import Subject


@dataclass(frozen=True, eq=False)
class Variant:
    """The audited detectors, with some unstated options set to other values."""

    assumed: Sequence[Subject]
    changes: Mapping[str, str]

    @property
    def settling(self) -> dict[str, str]:
        """The options that rule it out, by stating what the audit assumed."""
        unstated = self.assumed[0].unstated()
        return {name: unstated[name].assumed for name in self.changes}

    @property
    def meaning(self) -> str:
        """What such a detector does, in plain words."""
        unstated = self.assumed[0].unstated()
        return " and ".join(unstated[name].others[value] for name, value in self.changes.items())

    @cached_property
    def subjects(self) -> list[Subject]:
        """One for each audited detector that can retrain in this way."""
        return [changed for each in self.assumed if (changed := each.changed(self.changes))]

    @property
    def shown(self) -> list[Subject]:
        """Those of them that fit in memory."""
        return [each for each in self.subjects if not each.is_too_large]


def variants_of(subjects: Sequence[Subject]) -> dict[str, list[Variant]]:
    """For each unstated option, one variant for each of its other values."""
    return {
        name: [Variant(subjects, {name: value}) for value in values]
        for name, (_, values) in subjects[0].unstated().items()
    }


def combined(variants: dict[str, list[Variant]]) -> Iterator[Variant]:
    """The variants that differ in more than one unstated option."""
    for choice in product(*([None, *values] for values in variants.values())):
        if len(chosen := [each for each in choice if each]) > 1:
            changes = {name: value for each in chosen for name, value in each.changes.items()}
            yield Variant(chosen[0].assumed, changes)


def alternatives_of(
    variants: dict[str, list[Variant]], findings: list[Finding], rounds: int | None
) -> tuple[Alternative, ...]:
    """Each variant's weakest finding, among the targets that need poison as things stand."""
    needing = [each for each in findings if each.cost.floor != 0] or findings
    possible = (each for values in variants.values() for each in values if each.shown)
    return tuple(_weakest(variant, needing, rounds) for variant in possible)


def _weakest(variant: Variant, findings: list[Finding], rounds: int | None) -> Alternative:
    candidates = []
    for subject in variant.shown:
        own = [each for each in findings if each.policy == subject.name] or findings
        vectors = np.array([each.target.vector for each in own])
        candidates.append((subject.weakest_state(vectors, rounds), subject, own, vectors))
        if candidates[-1][0].floor == 0:  # No other can be weaker.
            break
    weakest, subject, own, vectors = min(candidates, key=lambda each: each[0].floor)
    target = own[int(np.argmin(np.nan_to_num(weakest.detector().floors(vectors), nan=0.5)))].target
    points = cost_from(weakest, target.vector)
    return Alternative(
        options=_as_arguments(variant.changes),
        settled_by=_as_arguments(variant.settling),
        meaning=variant.meaning,
        policy=subject.name,
        target=target,
        points=points,
        seconds=seconds_of(points, subject.traffic.interval),
        every_state=all(
            not x.is_too_large and (x.has_history or x.window == len(x.traffic.normal))
            for x in variant.subjects
        ),
    )


def _as_arguments(values: Mapping[str, str]) -> tuple[str, ...]:
    pairs = ((f"--{name.replace('_', '-')}", str(value)) for name, value in values.items())
    return tuple(word for pair in pairs for word in pair)
