"""The sphere detectors as a family: one subject for each way of retraining."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.chart_data import ChartData
from poisonbound.core.claim import Claim
from poisonbound.core.errors import InputError
from poisonbound.core.findings import Finding
from poisonbound.core.limits import KERNEL_ROWS
from poisonbound.core.results import Advice, FalseAlarms
from poisonbound.families.protocol import Family, Subject, share_from_floor
from poisonbound.families.request import Progress, Request
from poisonbound.families.sphere.audit.advice import advise
from poisonbound.families.sphere.audit.chart_data import chart_data_of
from poisonbound.families.sphere.audit.kept import Kept
from poisonbound.families.sphere.audit.sphere_subject import SphereSubject
from poisonbound.families.sphere.audit.subject import NO_KERNEL_HISTORY, wants_history
from poisonbound.families.sphere.audit.traffic_share import Shares
from poisonbound.families.sphere.choices import Learns, Policy
from poisonbound.families.sphere.description import Assumed
from poisonbound.families.sphere.engine.protocol import AnySphere, linear
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.hardening import budgeted
from poisonbound.families.sphere.kernel.kernel_space import KernelSpace
from poisonbound.families.sphere.options import DEFAULT_WINDOW, DetectorOptions, SphereOptions
from poisonbound.families.sphere.space import fit_space
from poisonbound.features.directions import by_direction
from poisonbound.features.durations import is_duration, parse_duration
from poisonbound.features.spans import rows_held, usual_rows
from poisonbound.features.traffic import Traffic
from poisonbound.geometry.kernels import Rbf


@dataclass(frozen=True, eq=False)
class Policies:
    """One design for each policy; they differ in nothing else.

    `span` is the window in seconds, where it was given as a duration.
    """

    designs: tuple[SphereOptions, ...]
    span: float | None = None

    @staticmethod
    def checked(given: DetectorOptions, guards: Guards, policies: Sequence[str]) -> "Policies":
        """One design for each of these policies; by default, for all that the options allow."""
        span = parse_duration(str(given.window)) if is_duration(given.window) else None
        given = replace(given, window=None) if span else given
        designs, refusals = [], []
        for policy in dict.fromkeys(policies or Policy):
            try:
                designs.append(replace(given, policy=policy).design(guards))
            except InputError as refusal:
                refusals.append(refusal)
        if refusals and (policies or not designs):
            raise refusals[0]
        return Policies(tuple(designs), span)

    def designs_at(self, times: Vector | None) -> tuple[SphereOptions, ...]:
        """The designs, with a duration turned into the rows that it usually holds at `times`."""
        if self.span is None:
            return self.designs
        count = usual_rows(rows_held(times, self.span))
        return tuple(replace(design, window=count) for design in self.designs)

    def fit(self, traffic: Traffic, request: Request, progress: Progress) -> "SphereFamily":
        """Fit every policy in one geometry."""
        progress("Fitting the detector")
        traffic = by_direction(traffic) if self.designs[0].is_cosine else traffic
        designs, gated = self.designs_at(traffic.times), request.thresholds.on_poison
        history = [wants_history(design, traffic, needed=gated) for design in designs]
        space = fit_space(designs[0], traffic.normal, traffic.encoding.numeric)
        held = None if self.span is None else rows_held(traffic.times, self.span)
        pairs, in_batches = zip(designs, history, strict=True), request.threat.rounds is not None
        kept = Kept()
        subjects = [SphereSubject(x, space, traffic, held, y, in_batches, kept) for x, y in pairs]
        return SphereFamily(subjects, request)


class Hardened(Policies):
    """The detector of ``poisonbound fit``, to be shown beside another one."""

    def fit(self, traffic: Traffic, request: Request, progress: Progress) -> "SphereFamily":
        """By default half of the normal rows are kept back as traffic."""
        design, normal = self.designs_at(traffic.times)[0], traffic.normal
        design = replace(
            design,
            retraining=replace(design.retraining, policy=Policy.AVERAGE_OUT, learns=Learns.CLIPPED),
            window=design.window or min(DEFAULT_WINDOW, math.ceil(len(normal) / 2)),
            unstated={},
        )
        space = fit_space(design, normal, traffic.encoding.numeric)
        design = budgeted(design, traffic.encoding, space, normal)
        history = wants_history(design, traffic, needed=False)
        subject = SphereSubject(design, space, traffic, has_history=history)
        return SphereFamily([subject], request, heading="Hardened detector")


@dataclass(frozen=True, eq=False)
class SphereFamily(Family):
    """Detectors that accept what lies within a radius of their centre."""

    subjects: list[SphereSubject]
    request: Request
    heading: str = Assumed.heading
    name = "sphere"

    def describe(self) -> Assumed:
        typical = min(self.subjects, key=lambda subject: subject.policy is Policy.GROW)
        sphere, band = typical.sphere, None
        if typical.traffic.encoding.width == 1 and not typical.design.has_kernel:
            sphere = linear(sphere, "a band")
            lows, highs = sphere.mapping.box(sphere.centroid, sphere.radius)
            band = float(lows[0]), float(highs[0])
        kernel = typical.space.kernel if isinstance(typical.space, KernelSpace) else None
        return Assumed(
            retraining=typical.design.retraining,
            geometry=typical.design.geometry_name,
            window=sphere.count,
            radius=sphere.radius,
            windows={subject.policy: subject.window for subject in self.subjects},
            rounds=self.request.threat.rounds,
            band=band,
            bandwidth=kernel.bandwidth if isinstance(kernel, Rbf) else None,
            heading=self.heading,
            similarity=_similarity(sphere) if typical.design.is_cosine else None,
            batch=typical.design.batch,
            scales=typical.design.scales,
        )

    def notes(self) -> tuple[str, ...]:
        first = self.subjects[0]
        notes = {
            "Floors are about the exact kernel detector, and attacks on it are real records, "
            "so the two need not meet.": True,
            "A kernel is slow on many rows, so a radius that the data sets comes from a sample of "
            f"{KERNEL_ROWS:,}, and false alarms are measured on no more than that many.": (
                len(first.traffic.normal) > KERNEL_ROWS
            ),
            "With a kernel, only average-out and grow can learn clipped records.": (
                first.design.retraining.learns is Learns.CLIPPED
            ),
            f"{NO_KERNEL_HISTORY.capitalize()}; an earlier one may be weaker.": any(
                subject.lacks_windows for subject in self.subjects
            ),
        }
        return tuple(note for note, holds in notes.items() if holds and first.design.has_kernel)

    def detailed(self, findings: list[Finding], progress: Progress) -> list[Finding]:
        if self.request.quick:
            return findings
        return self._shares.added_to(findings, list(self.subjects), progress)

    def remedies(self, measured: list[FalseAlarms]) -> tuple[Advice, ...]:
        return advise(list(self.subjects), measured)

    def safe_share(self, subject: Subject, targets: Matrix, floor: float) -> Claim:
        if isinstance(subject, SphereSubject) and subject.design.batch == self._shares.batch:
            return self._shares.least(subject, targets, floor)
        horizon = self.request.threat.horizon_for(subject.window)
        return share_from_floor(floor, horizon, "no theorem covers every such detector")

    def chart_data(self, finding: Finding) -> ChartData:
        return chart_data_of(finding, list(self.subjects), self.request.threat.rounds)

    @cached_property
    def _shares(self) -> Shares:
        first = self.subjects[0]
        return Shares(first.fitted, self.request.threat, first.design.batch)


def _similarity(sphere: AnySphere) -> float:
    """The least cosine to the centre that a unit vector within the radius can have."""
    length = math.hypot(*linear(sphere, "a cosine").centroid)
    return min(max((1 + length**2 - sphere.radius**2) / (2 * length or 1e-300), -1), 1)
