"""A metric detector in words and as JSON, for ``fit``, ``reanchor`` and ``certify``."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from decimal import ROUND_CEILING, ROUND_FLOOR
from typing import Any

import polars as pl

from poisonbound.core.numbers import rounded
from poisonbound.families.metric.rungs import Interval
from poisonbound.families.metric.settings import BLOCKS
from poisonbound.features.durations import format_duration
from poisonbound.monitor.metric.status import MetricFit, MetricStatus
from poisonbound.report import phrases
from poisonbound.report.document import finding_document
from poisonbound.report.formatting import plural
from poisonbound.report.layout import TextTable, paragraph, table_lines
from poisonbound.report.model_groups import MemberView
from poisonbound.report.terminal import data_lines

_WHATEVER = "Whatever the detector is sent, and for however long"
_NOT_PROMISED = (
    "Not promised: Between the fences nothing is proved, and a slow walk there can hide a later "
    "spike. A fence gives notice but does not hold: after the notice, values out to the next rung "
    "can become normal. Only the limits keep alarming, even after an honest change, until you "
    "reanchor."
)


class MetricStatusView(MemberView[MetricStatus]):
    """What the fences and the limits promise and what they do not, then the cost of each target."""

    def lines(self) -> Iterator[str]:
        status = self.result
        (low, high), (below, above) = _ends(status.fences), _ends(status.limits)
        yield from paragraph(
            f"Fences: {_WHATEVER}, it accepts no {status.column} above {high} or below {low} "
            "without a notice first. Each notice moves that fence out by just one rung.",
            style="good",
        )
        yield from _rungs(status)
        outage = " That covers a drop to 0." * (status.limits.low > 0)
        yield from paragraph(
            f"Limits: It always alarms above {above} and below {below} in {status.column}.{outage}",
            style="good",
        )
        zero = " A drop to 0 is not covered, as the trusted rows come near 0 themselves."
        yield from paragraph(_NOT_PROMISED + zero * (status.trusted.low >= 0 >= status.limits.low))
        if status.findings:
            yield from ("", *table_lines(_costs(status)))
        yield from ("", *paragraph(f"Detector: {_detector(status)}"))

    def document(self) -> dict[str, Any]:
        status = self.result
        findings = zip(status.findings, status.notices, strict=True)
        return {
            "detector": {
                "kind": "metric",
                "step": status.step,
                "memory": status.memory,
                "trusted": status.trusted._asdict(),
            },
            "fences": {status.column: _sides(status.fences)},
            "always_alarms": {status.column: _sides(status.limits)},
            "rungs": [_sides(each) for each in status.rungs],
            "findings": [finding_document(each) | {"notices": n} for each, n in findings],
        }

    def frame(self) -> pl.DataFrame:
        """A row for each finding, or without targets one for the fences and limits."""
        status = self.result
        if status.findings:
            return pl.json_normalize(status.to_dict()["findings"], strict=False)
        names = ["column", "fence_below", "fence_above", "alarms_below", "alarms_above"]
        return pl.DataFrame([(status.column, *status.fences, *status.limits)], names, orient="row")

    def row(self) -> dict[str, str]:
        status = self.result
        row = {
            "fences": " to ".join(_ends(status.fences)),
            "limits": " to ".join(_ends(status.limits)),
        }
        if status.findings:
            least = min((each for each in status.notices if each is not None), default="never")
            row["least notices for a target"] = str(least)
        return row

    def legend(self) -> Iterator[str]:
        yield from paragraph(
            f"Guarantee: {_WHATEVER}, it accepts no {self.result.column} outside its fences "
            "without a notice first, and always alarms outside its limits.",
            style="good",
        )
        yield from paragraph(_NOT_PROMISED)


class MetricFitView(MemberView[MetricFit]):
    """The promises, the notices to expect, and what was read."""

    def lines(self) -> Iterator[str]:
        fit = self.result
        if fit.saved_as:
            yield f"Saved {fit.saved_as}."
        yield from self._status.lines()
        yield from paragraph(f"False alarms: {_trial(fit)}")
        yield from data_lines(fit.input)

    def document(self) -> dict[str, Any]:
        fit = self.result
        trial = fit.trial and fit.trial._asdict()
        return {"input": asdict(fit.input), **self._status.document(), "trial": trial}

    def frame(self) -> pl.DataFrame:
        return self._status.frame()

    def row(self) -> dict[str, str]:
        trial = self.result.trial
        said = f"{trial.notices:,} in {plural(trial.records, 'row')}" if trial else "not measured"
        return self._status.row() | {"false notices": said}

    def legend(self) -> Iterator[str]:
        return self._status.legend()

    @property
    def _status(self) -> MetricStatusView:
        return MetricStatusView(self.result.status)


def _sides(interval: Interval) -> dict[str, float]:
    return {"below": interval.low, "above": interval.high}


def _ends(interval: Interval) -> tuple[str, str]:
    """Rounded outwards, so that what is said of the values outside stays true."""
    low, high = interval
    digits = 4 + int(math.log10(max(1, abs(low + high) / ((high - low) or 1))))
    return rounded(low, digits, ROUND_FLOOR), rounded(high, digits, ROUND_CEILING)


def _rungs(status: MetricStatus) -> Iterator[str]:
    lower, upper = zip(*map(_ends, status.rungs), strict=True)
    yield from paragraph(f"Upper rungs: {', '.join(upper)}", "  ")
    yield from paragraph(f"Lower rungs: {', '.join(lower)}", "  ")


def _detector(status: MetricStatus) -> str:
    low, high = _ends(status.trusted)
    return (
        f"It was fitted on values from {low} to {high}. It alarms on a new value, or one that is "
        f"unusual for the time of day, and remembers {status.memory:,} records "
        f"({format_duration(status.memory * status.step)}), or {BLOCKS} days for one that alarmed."
    )


def _trial(fit: MetricFit) -> str:
    if fit.trial is None:
        return "Not measured: there are too few rows."
    return (
        f"Fitted on the first half of these rows, it gave {plural(fit.trial.notices, 'notice')} "
        f"and {plural(fit.trial.alarms, 'alarm')} on the other {fit.trial.records:,}."
    )


def _costs(status: MetricStatus) -> TextTable:
    rows = [
        {
            "target": phrases.target_name(each.target),
            "notices": "-" if notices is None else str(notices),
            "floor": phrases.floor(each.points),
            "attack": "not found" if each.points.not_replayed else phrases.attack(each.points),
        }
        for each, notices in zip(status.findings, status.notices, strict=True)
    ]
    which = "each target" if len(rows) == status.targets else f"the {len(rows)} nearest targets"
    note = (
        "Notices and floor are proved: no attack gets by with fewer fence notices, or fewer "
        "records. Attack is the records of one that was replayed."
    )
    return TextTable.of(f"What it takes from now to get {which} accepted", rows, [note], names=1)
