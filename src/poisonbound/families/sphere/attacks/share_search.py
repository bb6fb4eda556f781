"""The search for the least share of the traffic with which an attack wins half of its runs."""

from dataclasses import dataclass, replace
from functools import cached_property

from poisonbound.core.claim import Basis, Claim, Side
from poisonbound.core.lazy_rows import Rows
from poisonbound.core.trace import EXHAUSTED, Trace
from poisonbound.families.sphere.attacks.attack_plan import AttackPlan
from poisonbound.families.sphere.attacks.goal import Goal
from poisonbound.families.sphere.attacks.mixed_traffic import Mixed, routes
from poisonbound.families.sphere.attacks.schedules import Schedule
from poisonbound.families.sphere.engine.linear_sphere import Sphere

RUNS = 10
PRECISION = 0.01
"""The search ends within this fraction of the share."""
GREATEST_SHARE = 1 - 2**-10
OUT_OF_ARRIVALS = "the horizon ended"
_RUNS_IN_A_BUDGET = 10
"""One of a search's runs may do this fraction of the work that a lone attack may."""
_LIKELY_GROWTH = 5000


@dataclass(frozen=True, eq=False)
class Trial:
    """A detector, a target and the normal rows, in the data's units, over `horizon` arrivals."""

    sphere: Sphere
    goal: Goal
    normal: Rows
    horizon: int
    seed: int

    def least_share(self) -> Claim:
        """Scout the routes with single runs, then settle the best one's share with many."""
        arrivals = min(self.horizon, self._longest // _RUNS_IN_A_BUDGET)
        if arrivals < self.goal.least:
            return _observed(None, reason="not simulated; too long for the step budget")
        scouting = _Search(self.sphere, self.goal, self._schedule(arrivals), runs=1)
        straight, *detours = self._routes(0.5)
        scouted = scouting.least(straight, factor=2) or replace(straight, share=GREATEST_SHARE)
        for detour in detours:
            scouted = scouting.improve(detour, scouted)
        best = replace(scouting, runs=RUNS).least(scouted, factor=1 + PRECISION)
        cut = f"only the first {arrivals:,} arrivals were simulated"
        notes = (cut,) if arrivals < self.horizon else ()
        if best is None:
            return _observed(None, reason="; ".join(["not found", *notes]))
        return _observed(best.share, best.name, notes)

    def trace(self, share: float) -> Trace:
        """One run at this share, with every arrival: the first to win, or else the farthest."""
        schedule = self._schedule(min(self.horizon, self._longest))
        runs = []
        for attack in self._routes(share):
            plan = AttackPlan(self.sphere, self.goal, attack, schedule, patient=True)
            runs.append((plan.run(), plan, attack))
            if runs[-1][0].succeeded or schedule.length < self.horizon:
                break
        trace, plan, attack = max(runs, key=lambda run: (run[0].succeeded, run[0].shift))
        ending = EXHAUSTED if schedule.length < self.horizon else OUT_OF_ARRIVALS
        return replace(
            plan.with_records(trace),
            stopped=None if trace.succeeded else ending,
            hostile=attack.hostile(trace.length),
        )

    @property
    def _longest(self) -> int:
        return replace(self.goal, least=min(self.horizon, _LIKELY_GROWTH)).longest(self.sphere)

    def _schedule(self, arrivals: int) -> Schedule:
        rounds = self.goal.rounds or arrivals
        if rounds < arrivals:
            return Schedule.even(arrivals, rounds)
        return Schedule(arrivals, size=self.goal.batch)

    def _routes(self, share: float) -> list[Mixed]:
        return routes(self.sphere, self.goal, Mixed(self.normal, share, (self.seed,)))


def _observed(
    share: float | None, method: str = "", notes: tuple[str, ...] = (), reason: str | None = None
) -> Claim:
    return Claim(share, Side.AT_MOST, Basis.OBSERVED, method, notes, reason)


@dataclass(frozen=True, eq=False)
class _Search:
    """Each method returns an attack at a share where it was seen to win half of its runs."""

    sphere: Sphere
    goal: Goal
    schedule: Schedule
    runs: int

    def least(self, attack: Mixed, factor: float) -> Mixed | None:
        """Gallop from the attack's share, at first by this factor, and then bisect."""
        if self._wins_half(attack, attack.share):
            return self._lowered(attack, attack.share, factor)
        lost = attack.share
        while lost < GREATEST_SHARE:
            higher = min(lost * factor, GREATEST_SHARE)
            if self._wins_half(attack, higher):
                return self._bisected(attack, lost, higher)
            lost, factor = higher, min(factor**2, 2)
        return None

    def improve(self, attack: Mixed, best: Mixed) -> Mixed:
        """Most detours do not pay, and one share is enough to see it."""
        share = best.share / (1 + 2 * PRECISION)
        return self._lowered(attack, share, 1.04) if self._wins_half(attack, share) else best

    def _lowered(self, attack: Mixed, won: float, factor: float) -> Mixed:
        while self._wins_half(attack, won / factor):
            won, factor = won / factor, min(factor**2, 2)
            if won * self.schedule.length < 0.01:  # Normal traffic wins with no attacker at all.
                return replace(attack, share=won)
        return self._bisected(attack, won / factor, won)

    def _bisected(self, attack: Mixed, lost: float, won: float) -> Mixed:
        while won - lost > PRECISION * won:
            middle = (lost + won) / 2
            lost, won = (lost, middle) if self._wins_half(attack, middle) else (middle, won)
        return replace(attack, share=won)

    def _wins_half(self, attack: Mixed, share: float) -> bool:
        """Stop as soon as the verdict is certain, or the first few runs have all been lost."""
        wins = losses = 0
        while 2 * wins < self.runs and 2 * losses <= self.runs and (wins or losses < 3):
            run = replace(attack, share=share, seed=(*attack.seed, self.runs, wins + losses))
            won = run.wins(self.sphere, self.goal, self.schedule, self._margin)
            wins, losses = wins + won, losses + (not won)
        return 2 * wins >= self.runs

    @cached_property
    def _margin(self) -> float:
        return self.goal.margin(self.sphere)
