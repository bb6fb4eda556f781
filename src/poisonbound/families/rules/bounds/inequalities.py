"""Linear inequalities that the samples of every silent attack obey.

See docs/proofs/rule-linear.md.
"""

from collections.abc import Iterator
from math import inf

import numpy as np

from poisonbound.families.rules.bounds.forms import CONSTANT, ERROR, Form, number_of
from poisonbound.families.rules.bounds.intervals import changes, moments
from poisonbound.families.rules.bounds.intervals.series import Series
from poisonbound.families.rules.bounds.intervals.values import MODERATE, TINY, rounding, size
from poisonbound.families.rules.bounds.intervals.world import World
from poisonbound.families.rules.bounds.margins import ORDERINGS, Margin, margin_of
from poisonbound.families.rules.graph import Op


class Inequality:
    """``weights @ samples + constant - error <= 0``, where samples are what the attacker chooses.

    It is built as a lower bound on a sum of nodes. `side` is the sign guessed for the argument of
    an ``abs``; either guess is sound. With `is_clamped` given, it holds only in the case that the
    first clamp which needs a chord does, or does not, take effect.
    """

    def __init__(self, world: World, count: int, side: float, is_clamped: bool | None) -> None:
        self.world, self.side, self.is_clamped = world, side, is_clamped
        self.has_chord = False
        self.weights = np.zeros(count)
        self.constant = self.error = 0.0
        self.is_linear, self.has_sides = True, False

    def add(self, at: int, tick: int, factor: float) -> None:
        """Add a lower bound on `factor` × the node, which is known to be a number at this tick."""
        world = self.world
        series, node = world.series[at], world.nodes[at]
        value = series[tick]
        world.trail.budget.spend(2)
        self.error += ERROR * abs(factor) * size(value) + TINY
        if value[2] or size(value) > MODERATE or not 1e-50 < abs(factor) < 1e50:
            self.error = inf
        elif tick * series.interval + series.reach < 0:
            self.constant += factor * value[factor < 0]
        elif series is world.signal.chosen:
            self.weights[tick] += factor
        elif not (self._add_range if node.range else self._add_arithmetic)(at, tick, factor):
            self.constant += factor * value[factor < 0]
            self.is_linear = False

    def _add_arithmetic(self, at: int, tick: int, factor: float) -> bool:
        node = self.world.nodes[at]
        numbers = [number_of(self.world, other) for other in node.inputs]
        match node.op, numbers:
            case Op.ADD | Op.SUBTRACT, _:
                self.add(node.inputs[0], tick, factor)
                self.add(node.inputs[1], tick, factor if node.op is Op.ADD else -factor)
            case Op.MULTIPLY | Op.DIVIDE, [_, float(number)] if number:
                scaled = factor * number if node.op is Op.MULTIPLY else factor / number
                self.add(node.inputs[0], tick, scaled)
            case Op.MULTIPLY, [float(number), _]:
                self.add(node.inputs[1], tick, factor * number)
            case Op.ABS, _ if factor > 0:
                self.has_sides = True
                self.add(node.inputs[0], tick, factor * self.side)
            case Op.LARGER | Op.SMALLER, [_, float(limit)]:
                self._add_clamped(node.inputs[0], tick, factor, limit, node.op is Op.LARGER)
            case Op.WHERE | Op.AND | Op.UNLESS, _:
                self.add(node.inputs[0], tick, factor)
            case _:
                return False
        return True

    def _add_clamped(self, at: int, tick: int, factor: float, limit: float, is_floor: bool) -> None:
        """A clamp lies on one side of its argument, and on the other side of its chord."""
        low, high, _ = value = self.world.series[at][tick]
        clamp = max if is_floor else min
        if high <= limit if is_floor else low >= limit:
            self.constant += factor * limit
        elif (factor > 0) == is_floor or not low < limit < high:
            self.add(at, tick, factor)
        elif self.is_clamped is not None and not self.has_chord:
            self.has_chord = True
            if self.is_clamped:
                self.constant += factor * limit
            else:
                self.add(at, tick, factor)
        else:
            self.has_chord = True
            slope = (clamp(high, limit) - clamp(low, limit)) / (high - low)
            self.constant += factor * (clamp(low, limit) - slope * low)
            self.error += ERROR * abs(factor) * size(value)
            self.add(at, tick, factor * slope)

    def _add_range(self, at: int, tick: int, factor: float) -> bool:
        world, op = self.world, self.world.nodes[at].op
        span, source = world.readers[at].span(tick), world.source(at)
        if span is None or span[2] < span[3] or span[1] >= span[2]:
            return False
        first, stop = span[1], span[2]
        if op in (Op.LATEST, Op.LAST_OVER_TIME) and not world.series[source][stop - 1][2]:
            self.add(source, stop - 1, factor)
            return True
        if span[0] < first:
            return False
        if op in (Op.AVG_OVER_TIME, Op.SUM_OVER_TIME):
            share = factor / (stop - first) if op is Op.AVG_OVER_TIME else factor
            return self._add_sum(at, first, stop, share)
        if op is Op.INCREASE and source == world.question.signal and world.question.is_counter:
            return self._add_increase(at, tick, first, stop, factor)
        return False

    def _add_sum(self, at: int, first: int, stop: int, factor: float) -> bool:
        band = self.world.bands[at]
        sums = band.sums.between(first, stop)
        if sums[0] < stop - first or moments.flags_of(sums) or not moments.is_moderate(sums):
            return False
        self.error += rounding(sums[0]) * abs(factor) * sums[0] * max(-sums[3], sums[4])
        chosen = min(max(first, -(band.source.reach // band.source.interval)), stop)
        self.constant += factor * band.sums.between(first, chosen)[1 + (factor < 0)]
        if band.source is self.world.signal.chosen:
            self.weights[chosen:stop] += factor if chosen < stop else 0
        else:
            for tick in range(chosen, stop):
                self.add(self.world.source(at), tick, factor)
        return True

    def _add_increase(self, at: int, tick: int, first: int, stop: int, factor: float) -> bool:
        """The sum of the increments, times the least or the greatest extrapolation."""
        signal, ends = self.world.signal, (first, stop - 1)
        gains = _ends(signal.chosen, first + 1, stop)
        most = sum(high for _, high in gains) * (1 + rounding(len(gains)))
        if not 0 < most < MODERATE or min(low for low, _ in gains) < 0:
            return False
        reader, begun = self.world.readers[at], signal.samples[first][0]
        stretched = changes.extrapolated(reader, tick, ends, len(gains), (most, most, 0), begun)
        factor *= stretched[factor < 0] / most
        slip = signal.slip(signal.chosen, *ends)
        self.error += abs(factor) * (rounding(len(gains)) * most + slip)
        self.constant += factor * sum(gain[factor < 0] for gain in gains[: max(-first - 1, 0)])
        self.weights[max(first + 1, 0) : stop] += factor
        return True


def _ends(series: Series, first: int, stop: int) -> list[tuple[float, float]]:
    series.trail.budget.spend(stop - first)
    return [series[tick][:2] for tick in range(first, stop)]


def comparisons(world: World, at: int, depth: int = 4) -> Iterator[tuple[int, list[Margin]]]:
    """Each comparison that makes this node present, provided that some margins are positive."""
    node = world.nodes[world.origin(at)]
    if node.op is Op.WHERE:
        kept, test = node.inputs
        if world.nodes[test].op in ORDERINGS and kept in world.nodes[test].inputs:
            yield test, []
    elif depth and node.op is Op.FIRST:
        for other in node.inputs:
            yield from comparisons(world, other, depth - 1)
    elif depth and node.op is Op.AND:
        for one, other in (node.inputs, node.inputs[::-1]):
            for test, provided in comparisons(world, one, depth - 1):
                yield test, [*provided, margin_of(world, other)]


def failing(
    world: World, test: int, form: Form, tick: int, count: int
) -> Iterator[tuple[Inequality, Inequality | None]]:
    """If this comparison fails at this tick, the first of each pair holds, or else the second.

    `form` is its left side less its right side.
    """

    def built(side: float, is_clamped: bool | None = None) -> Inequality:
        row = Inequality(world, count, side, is_clamped)
        if not _add_cleared(row, form, tick):
            for at, factor in zip(world.nodes[test].inputs, (1.0, -1.0), strict=True):
                row.add(at, tick, factor)
        return row

    for side in (1.0, -1.0):
        if (row := built(side)).error < inf:
            yield row, None
            if row.has_chord:
                free, clamped = built(side, False), built(side, True)
                if free.error + clamped.error < inf:
                    yield free, clamped
        if not row.has_sides:
            return


def _add_cleared(row: Inequality, form: Form, tick: int) -> bool:
    """Compare a ratio with a number by multiplying both by its positive denominator."""
    world, terms = row.world, form.terms
    ratios = [at for at in terms if at != CONSTANT]
    if len(ratios) != 1 or world.nodes[ratios[0]].op is not Op.DIVIDE or CONSTANT not in terms:
        return False
    (top, bottom), ratio = world.nodes[ratios[0]].inputs, world.series[ratios[0]][tick]
    above, below = world.series[top][tick], world.series[bottom][tick]
    if ratio[2] or size(ratio) > MODERATE or below[0] <= 0:
        return False
    (factor, weight), (constant, constant_weight) = terms[ratios[0]], terms[CONSTANT]
    row.add(top, tick, factor)
    row.add(bottom, tick, constant)
    row.error += ERROR * (weight * size(above) + constant_weight * below[1]) + 1e-200 * below[1]
    return True
