"""One run of an attack, in words, as JSON and as a table of its records."""

import math
from collections.abc import Iterator
from typing import Any

import polars as pl

from poisonbound.core.trace import Trace
from poisonbound.features.records import numbered_names
from poisonbound.report.formatting import plural
from poisonbound.report.layout import paragraph
from poisonbound.report.view import View


class TraceView(View[Trace]):
    """Whether the attack worked, and what it sent."""

    def lines(self) -> Iterator[str]:
        trace = self.result
        sent = plural(trace.poison, "record")
        if trace.hostile is not None:
            sent += f" among {trace.length:,} in all"
        failed = f"The attack failed after {sent}: {trace.stopped}."
        yield from paragraph(
            f"The target was accepted after {sent}." if trace.succeeded else failed
        )
        yield from paragraph(
            f"The detector's edge came {trace.shift:.3g} radii closer to the target. "
            f"Strategy: {trace.strategy}."
        )

    def document(self) -> dict[str, Any]:
        trace = self.result
        keys = ("strategy", "succeeded", "length", "poison", "stopped")
        shift = trace.shift if math.isfinite(trace.shift) else None
        return {key: getattr(trace, key) for key in keys} | {"shift": shift}

    def frame(self) -> pl.DataFrame:
        """One row a record, ready to be offered. Without its records, the summary as one row."""
        trace = self.result
        if trace.table is not None:
            return trace.table
        if trace.records is None:
            return super().frame()
        return pl.DataFrame(
            dict(zip(numbered_names(trace.records.shape[1]), trace.records.T, strict=True))
        )
