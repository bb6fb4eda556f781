"""A fresh fit on each window of the normal rows. See docs/proofs/history.md."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Matrix, Vector
from poisonbound.core.lazy_rows import Rows, mapped
from poisonbound.families.sphere.audit.stretches import (
    Spheres,
    Stretch,
    by_value,
    longest,
    none_between,
)
from poisonbound.families.sphere.audit.uneven_windows import uneven_states
from poisonbound.families.sphere.bounds.refitted_radius import mad_band
from poisonbound.families.sphere.bounds.states import States
from poisonbound.families.sphere.choices import Learns, Policy, RadiusRule
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.engine.protocol import AnySphere
from poisonbound.families.sphere.engine.tracking import slide

WELL_INSIDE = 1 - 1e-6
"""In radii. A record this far in is accepted however a fresh fit rounds."""
SLID_ROWS = 8
"""Windows of one size are found by sliding, if that takes at most this many rows for each."""
SIZE_STEP = 1.02
"""A looser floor may take a window to be smaller than it is by at most this factor."""
WIDE_BAND = 2
"""In deviations. The floor of a narrower ``sd`` band need not rise with its window."""


class Windows(NamedTuple):
    """Fresh fits, which no policy, guard or way of learning affects.

    `quiet` is that of a `Stretch` if one window slid over them, and otherwise None.
    """

    ends: Counts
    sizes: Counts
    spheres: Spheres
    states: States
    quiet: Flags | None = None


@dataclass(frozen=True, eq=False)
class FreshFits:
    """Detectors `like` one that is given, which `fit` starts on windows of the `normal` rows."""

    like: AnySphere
    normal: Rows
    fit: Callable[[Matrix], AnySphere]

    def one_by_one(self, ends: Counts, sizes: Counts) -> Stretch:
        """A fit on the last ``sizes[i]`` rows up to each row ``ends[i]``, made when asked for."""

        def replay(places: Counts) -> Iterator[AnySphere]:
            for end, size in zip(ends[places].tolist(), sizes[places].tolist(), strict=True):
                yield self.fit(self.normal[end + 1 - size : end + 1])

        steps, quiet = np.full(len(ends), np.inf), np.ones(len(ends), bool)
        uneven = sizes if sizes.min() < sizes.max() else None
        retraining, count = self.like.retraining, int(sizes.max())
        return Stretch(retraining, count, ends, True, steps, quiet, replay, sizes=uneven)

    def windows(self, sizes: Counts) -> Iterator[Windows]:
        """A linear fit on the last ``sizes[i]`` rows up to each row i. A size of 0 is skipped."""
        ends = np.flatnonzero(sizes)
        for part in by_value((ends - ends[0]) // longest(self.normal, int(sizes.max()))):
            groups = [ends[part][same] for same in by_value(sizes[ends[part]])]
            scattered = []
            for group in groups:
                size = int(sizes[group[0]])
                if len(groups) == 1 or size + _gaps(group, size).sum() <= SLID_ROWS * len(group):
                    yield self._slid(group, size)
                else:
                    scattered.append(group)
            if scattered:
                rest = np.sort(np.concatenate(scattered))
                yield self._uneven(rest, sizes[rest])

    def stretch_of(self, windows: Windows) -> Stretch:
        """Those fits as states of this detector, which decides how one follows from another."""
        ends, sizes, spheres, states, quiet = windows
        stretch = replace(self.one_by_one(ends, sizes), spheres=spheres, states=states)
        retraining, guards = stretch.retraining, stretch.retraining.guards
        rule, policy, is_slid = retraining.radius_rule, retraining.policy, quiet is not None
        if rule is RadiusRule.MAD and (is_slid or policy is not Policy.OLDEST_OUT):
            return _with_median_steps(stretch)
        if quiet is None:
            looser = replace(stretch, sizes=sizes, looser=_looser(stretch, sizes))
            return stretch if rule is RadiusRule.QUANTILE else looser
        # The next window is one that the detector could reach if it may evict its oldest record,
        # it learns the rows between as they are, and no guard ties it to this window.
        slides = policy in (Policy.OLDEST_OUT, Policy.RANDOM_OUT)
        if not slides or guards.drift_budget is not None or guards.reset_above is not None:
            return stretch
        overlaps = np.diff(ends, prepend=-stretch.count - 1) <= stretch.count
        linked = overlaps & (quiet | (retraining.learns is Learns.ALL))
        steps = np.where(linked, _gaps(ends, stretch.count), np.inf)
        return replace(stretch, steps=steps, quiet=quiet)

    def _slid(self, ends: Counts, size: int) -> Windows:
        """Slide one window over just the rows that the windows with these `ends` hold."""
        like, starts = self.like, np.cumsum(_gaps(ends, size))
        assert isinstance(like, Sphere)
        rows = self.normal[ends[0] + 1 - size : ends[-1] + 1]
        if len(places := np.arange(starts[-1] + size)) < len(rows):
            skipped = (ends - ends[0] - starts)[np.searchsorted(starts + size, places, "right")]
            rows = rows[places + skipped]
        log, retraining = slide(like, rows, size), like.retraining
        points = mapped(like.mapping.apply, rows)
        states = States.fitted(retraining, points, size, log.centres, log.radii)
        states = states.among(starts) if len(starts) < len(log.radii) else states
        quiet = none_between(~(log.distances <= WELL_INSIDE), starts)
        spheres = Spheres(like.mapping, states.centres, states.radii)
        return Windows(ends, np.broadcast_to(size, len(ends)), spheres, states, quiet)

    def _uneven(self, ends: Counts, sizes: Counts) -> Windows:
        """Windows that differ in size from one to the next."""
        assert isinstance(self.like, Sphere)
        first = int((ends + 1 - sizes).min())
        rows = self.normal[first : ends[-1] + 1]
        states = uneven_states(self.like, rows, ends + 1 - sizes - first, sizes)
        return Windows(
            ends, sizes, Spheres(self.like.mapping, states.centres, states.radii), states
        )


def _gaps(ends: Counts, size: int) -> Counts:
    """The rows that are new to each window after the first."""
    return np.asarray(np.minimum(np.diff(ends, prepend=ends[0]), size))


def _with_median_steps(stretch: Stretch) -> Stretch:
    """A median band's floor holds whatever is learned, so it carries over to any later window."""
    retraining, states, ends = stretch.retraining, stretch.states, stretch.ends
    assert states is not None
    firsts = ends - (stretch.count if stretch.sizes is None else stretch.sizes)
    steps = mad_band.carried(retraining.policy, np.diff(ends), np.abs(np.diff(firsts)))
    # A flat window, or one under a drift budget, may have its floor from another theorem.
    linked: Flags = (states.variances[:-1] > 0) & (retraining.guards.drift_budget is None)
    carried: Vector = np.append(np.inf, np.where(linked & (np.diff(firsts) >= 0), steps, np.inf))
    return replace(stretch, steps=carried)


def _looser(stretch: Stretch, sizes: Counts) -> Stretch:
    """The same centres and spreads, under floors that need neither row order nor exact sizes."""
    retraining = stretch.retraining
    policy = Policy.RANDOM_OUT if retraining.policy is Policy.OLDEST_OUT else retraining.policy
    guards = replace(retraining.guards, reset_above=None)
    looser = replace(stretch, retraining=replace(retraining, policy=policy, guards=guards))
    if retraining.radius_rule is RadiusRule.MAD:
        return _with_median_steps(looser)
    if retraining.radius_rule is RadiusRule.SD and retraining.sigmas < WIDE_BAND:
        return looser
    rounded = np.ceil(SIZE_STEP ** np.floor(np.log(sizes) / np.log(SIZE_STEP)))
    return replace(looser, sizes=np.minimum(rounded.astype(np.int64), sizes))
