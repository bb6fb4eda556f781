"""Frozen scales or refitted ones: the two families that one set of options may describe."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from poisonbound.core.errors import InputError
from poisonbound.families.protocol import Family, Subject
from poisonbound.families.refitted.audit.subject import RefittedSubject
from poisonbound.families.refitted.calibration import calibrated_radius
from poisonbound.families.refitted.design import Design
from poisonbound.families.refitted.family import RefittedFamily
from poisonbound.families.request import Progress, Request
from poisonbound.families.sphere.audit.unstated import is_needless, unstated_in
from poisonbound.families.sphere.choices import Geometry, Policy, RadiusRule
from poisonbound.families.sphere.description import Assumed
from poisonbound.families.sphere.family import Policies
from poisonbound.families.sphere.options import SphereOptions
from poisonbound.features.encoding import Encoding
from poisonbound.features.spans import rows_held
from poisonbound.features.traffic import Traffic

SPHERE_GUARDS = "leak", "rate_limit", "reset_above"


@dataclass(frozen=True, eq=False)
class EitherScales:
    """Our own detectors. Where the scales are unstated, the refitted family is the alternative."""

    spheres: Policies

    def fit(self, traffic: Traffic, request: Request, progress: Progress) -> Family:
        """Fit the family that the options describe."""
        designs = self.spheres.designs_at(traffic.times)
        fitter = _Fitter(self.spheres.span, traffic, request)
        if not designs[0].refits_scales(traffic.encoding.numeric):
            frozen = self.spheres.fit(traffic, request, progress)
            gated = bool(request.thresholds.min_share)
            subjects = [
                replace(x, refitted=fitter.subject, share_is_gated=gated) for x in frozen.subjects
            ]
            return replace(frozen, subjects=subjects)
        if guard := _sphere_guard(designs[0]):
            raise InputError(f"‹{guard}› needs frozen scales; use a ‹drift_budget› instead")
        progress("Fitting the detector")
        needed = request.thresholds.on_poison or traffic.times is not None
        refitted = [fitter.subject(each).with_history(needed=needed) for each in designs]
        return RefittedFamily(refitted, request, _described(designs[0], refitted, request))


@dataclass(frozen=True, eq=False)
class _Fitter:
    """It fits refitted detectors that differ only in how they retrain."""

    span: float | None
    traffic: Traffic
    request: Request
    _radii: list[float] = field(default_factory=list)

    def subject(self, options: SphereOptions) -> RefittedSubject:
        traffic, rows = self.traffic, len(self.traffic.normal)
        if options.retraining.radius_rule is RadiusRule.MAD:
            raise InputError("‹radius_rule=mad› needs one number column")
        design = _design(options, traffic.encoding)
        if design.radius is None and design.radius_rule == RadiusRule.FIXED:
            self._radii[:] = self._radii or [calibrated_radius(design, traffic.normal)]
            design = replace(design, radius=self._radii[0])
        return RefittedSubject(
            design=design,
            traffic=traffic,
            count=options.window_for(rows),
            policy_meaning=options.retraining.policy.description,
            held=None if self.span is None else rows_held(traffic.times, self.span),
            in_batches=self.request.threat.rounds is not None,
            left_out=unstated_in(options, rows),
            variant=partial(self._variant, options),
        )

    def _variant(self, options: SphereOptions, changes: Mapping[str, str]) -> Subject | None:
        numeric = self.traffic.encoding.numeric
        try:
            if is_needless(changed := options.changed(changes), changes, numeric):
                return None
            if changed.refits_scales(numeric):
                return self.subject(changed)
            band = Policies((changed,), self.span).fit(self.traffic, self.request, lambda _: None)
            return band.subjects[0]
        except InputError:
            return None


def _design(options: SphereOptions, encoding: Encoding) -> Design:
    retraining, covariance = options.retraining, options.geometry is Geometry.MAHALANOBIS
    # A refitted column's mean squared score is at most 1, and so is a whole category column's.
    spread = math.inf if encoding.has_text else len(encoding.features)
    return Design(
        policy=retraining.policy,
        covariance=covariance,
        numeric=encoding.numeric,
        radius=options.radius,
        radius_rule=retraining.radius_rule,
        sigmas=retraining.sigmas,
        false_alarms=retraining.false_alarms,
        learns=retraining.learns,
        drift_budget=retraining.guards.drift_budget,
        batch=options.batch,
        seed=options.seed,
        most_spread=encoding.width if covariance else spread,
        unknown_guard=_sphere_guard(options).replace("_", " ") or None,
    )


def _sphere_guard(options: SphereOptions) -> str:
    """A guard in force that only a detector with frozen scales has; empty if there is none."""
    guards = vars(options.retraining.guards)
    return next((name for name in SPHERE_GUARDS if guards[name] is not None), "")


def _described(
    options: SphereOptions, subjects: list[RefittedSubject], request: Request
) -> Assumed:
    typical = min(subjects, key=lambda subject: subject.name == Policy.GROW)
    return Assumed(
        retraining=options.retraining,
        geometry=options.geometry_name,
        window=typical.window,
        radius=typical.current.detector.radius,
        windows={Policy(subject.name): subject.window for subject in subjects},
        rounds=request.threat.rounds,
        band=None,
        batch=options.batch,
        scales=options.scales,
    )
