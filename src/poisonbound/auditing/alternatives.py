"""The detectors that the user may really run, where they left a choice unstated."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from poisonbound.auditing.history import cost_from, seconds_of
from poisonbound.core.errors import InputError
from poisonbound.core.findings import Finding
from poisonbound.core.results import Alternative
from poisonbound.families.sphere.audit.subject import AuditedSphere, ranking_work, wants_history
from poisonbound.families.sphere.bounds.points import target_floors
from poisonbound.families.sphere.choices import RadiusRule

SHOWN_RANKED_HISTORY = 10**6
"""Past this, the table takes a quantile or MAD alternative from the last window alone."""


@dataclass(frozen=True, eq=False)
class Variant:
    """The audited detectors, with some unstated options set to other values."""

    assumed: list[AuditedSphere]
    changes: Mapping[str, str]

    @property
    def options(self) -> tuple[str, ...]:
        """The options that describe it, as the command takes them."""
        return _options(self.changes)

    @property
    def settled_by(self) -> tuple[str, ...]:
        """The options that rule it out, by stating what the audit assumed."""
        retraining = self.assumed[0].design.retraining
        return _options({name: getattr(retraining, name) for name in self.changes})

    @cached_property
    def subjects(self) -> list[AuditedSphere]:
        """One for each audited policy that can retrain in this way, on this traffic."""
        subjects = []
        for subject in self.assumed:
            with suppress(InputError):
                changed = _changed(subject, self.changes)
                subjects += [changed] if changed.fitted else []
        return subjects

    def for_gate(self) -> list[AuditedSphere]:
        """The same detectors, in every state. Too long a history is refused."""
        history = [wants_history(each.design, each.traffic, needed=True) for each in self.subjects]
        return [
            each if each.has_history == needed else replace(each, has_history=needed)
            for each, needed in zip(self.subjects, history, strict=True)
        ]


def variants_of(subjects: list[AuditedSphere]) -> dict[str, list[Variant]]:
    """For each unstated option, one variant for each of its other values."""
    return {
        name: [Variant(subjects, {name: value}) for value in values]
        for name, values in subjects[0].design.unstated.items()
    }


def combined(variants: dict[str, list[Variant]]) -> Iterator[Variant]:
    """The variants that differ in every unstated option at once, if there are several."""
    for choice in product(*variants.values()) if len(variants) > 1 else ():
        changes = {name: value for each in choice for name, value in each.changes.items()}
        yield Variant(choice[0].assumed, changes)


def alternatives_of(
    variants: dict[str, list[Variant]], findings: list[Finding], rounds: int | None
) -> tuple[Alternative, ...]:
    """Each variant's weakest finding, among the targets that need poison as things stand."""
    needing = [each for each in findings if each.cost.floor != 0] or findings
    possible = (each for values in variants.values() for each in values if each.subjects)
    return tuple(_weakest(variant, needing, rounds) for variant in possible)


def _weakest(variant: Variant, findings: list[Finding], rounds: int | None) -> Alternative:
    candidates = []
    for subject in variant.subjects:
        own = [each for each in findings if each.policy == subject.policy] or findings
        vectors = np.array([each.target.vector for each in own])
        candidates.append((subject.weakest(vectors, rounds), subject, own, vectors))
    weakest, subject, own, vectors = min(candidates, key=lambda each: each[0].floor)
    floors = target_floors(*weakest.detector().facing(vectors), None, refine=False)
    target = own[int(np.argmin(np.nan_to_num(floors, nan=0.5)))].target
    points = cost_from(subject, weakest, target.vector)
    return Alternative(
        options=variant.options,
        settled_by=variant.settled_by,
        policy=subject.policy,
        target=target,
        points=points,
        seconds=seconds_of(points.floor, points.attack, subject.traffic.interval),
        every_state=all(_sees_all(each) for each in variant.subjects),
    )


def _sees_all(subject: AuditedSphere) -> bool:
    return subject.has_history or subject.sphere.count == len(subject.traffic.normal)


def _changed(subject: AuditedSphere, changes: Mapping[str, str]) -> AuditedSphere:
    retraining = replace(subject.design.retraining, **changes)  # type: ignore[arg-type]
    design, space = replace(subject.design, retraining=retraining), subject.space
    if retraining.radius_rule is not RadiusRule.FIXED:
        space = replace(space, radius=None)
    is_quick = "radius_rule" not in changes or (
        ranking_work(design, len(subject.traffic.normal)) <= SHOWN_RANKED_HISTORY
    )
    return replace(
        subject, design=design, space=space, has_history=subject.has_history and is_quick
    )


def _options(values: Mapping[str, str]) -> tuple[str, ...]:
    pairs = ((f"--{name.replace('_', '-')}", str(value)) for name, value in values.items())
    return tuple(word for pair in pairs for word in pair)
