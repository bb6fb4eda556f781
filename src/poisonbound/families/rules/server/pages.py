"""The samples of one query over a long time, fetched in pages that the server can bear.

A page holds the times after its start, up to and including its end. Prometheus 2 also returns a
sample at the very start of a range, which belongs to the page before.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_GROUPS
from poisonbound.families.rules.audit.metrics import as_labels
from poisonbound.families.rules.graph import Labels
from poisonbound.families.rules.server.client import Client, TooLargeError
from poisonbound.families.rules.signals.syntax import duration
from poisonbound.families.rules.timeline import Samples
from poisonbound.features.quoting import quoted

MAX_SAMPLES = 10**8
"""All the samples that one command fetches."""
MAX_PAGES = 10_000
"""Pages of one query."""
PAGE_SAMPLES = 500_000
"""What a page should hold: a hundredth of Prometheus's default limit."""
_FIRST_PAGE = 6 * 3_600_000
_MOST_STEPS = 10_000
"""Prometheus refuses a range query of more than 11,000 steps."""
_LESS = "fetch less with ‹alert› or ‹history›"


class Query(NamedTuple):
    """A selector for its raw samples, or with a `step` an expression for its values.

    Steps fall on multiples of their length, as those of a subquery do. `labels` are set on each
    series of the result.
    """

    text: str
    step: int = 0
    labels: Labels = ()
    name: str = ""
    """The metric that a selector names."""


@dataclass
class Pager:
    """It fetches up to `end`, and counts the `samples` so far."""

    client: Client
    end: int
    samples: int = 0

    def fetch(self, query: Query, length: int) -> dict[Labels, Samples]:
        """Each series of the query over the last `length`."""
        parts = defaultdict[Labels, list[Samples]](list)
        for page in self._pages(query, max(self.end - length, 0)):
            for labels, samples in page:
                parts[labels].append(samples)
            if len(parts) > MAX_GROUPS or self.samples > MAX_SAMPLES:
                raise InputError(
                    f"the history of {quoted(query.text)} is past the limit of {MAX_GROUPS:,} "
                    f"series or {MAX_SAMPLES:,} samples in all; {_LESS}"
                )
        return {labels: _joined(query, parts.pop(labels)[::-1]) for labels in list(parts)}

    def _pages(self, query: Query, start: int) -> Iterator[list[tuple[Labels, Samples]]]:
        """From the end backwards, so that an empty past does not make the first pages too long."""
        total, end = self.end - start, self.end
        longest = query.step * _MOST_STEPS or total
        shortest = max(query.step, total // MAX_PAGES, 1)
        if shortest > longest:
            raise InputError(f"the history is past the limit of {MAX_PAGES:,} pages; {_LESS}")
        length = _FIRST_PAGE
        while end > start:
            length = min(max(length, shortest), longest, end - start)
            self.client.progress(f"Fetching {quoted(query.text)}: {(self.end - end) / total:.0%}")
            try:
                page = self._page(query, end - length, end)
            except TooLargeError as error:
                if length <= shortest:
                    raise InputError(
                        f"even {duration(length)} of {quoted(query.text)} is too much for one "
                        f"query; {_LESS}, or raise the server's limit. {error.message}"
                    ) from None
                longest = max(length // 2, shortest)
                continue
            count = sum(len(samples.times) for _, samples in page)
            self.samples += count
            yield page
            end, length = end - length, min(8 * length, length * PAGE_SAMPLES // max(count, 1))

    def _page(self, query: Query, start: int, end: int) -> list[tuple[Labels, Samples]]:
        if step := query.step:
            first = start - start % step + step
            if first > end:
                return []
            endpoint = "query_range"
            asked = {"start": _seconds(first), "end": _seconds(end), "step": _seconds(step)}
        else:
            endpoint, asked = "query", {"time": _seconds(end)}
        text = query.text if step else f"{query.text}[{duration(end - start)}]"
        with self.client.reading(endpoint):
            data = self.client.get(endpoint, query=text, **asked)
            if data["resultType"] != "matrix":
                raise TypeError
            page = [_series(query, each, start, end) for each in data["result"] or ()]
        return [(labels, samples) for labels, samples in page if len(samples.times)]


def _seconds(milliseconds: int) -> str:
    return f"{milliseconds / 1000:.3f}"


def _series(query: Query, series: dict[str, Any], start: int, end: int) -> tuple[Labels, Samples]:
    if series.get("histograms"):
        raise InputError(
            f"{quoted(query.text)} gives native histograms, and only numbers can be audited; "
            "leave its alert out by naming the others with ‹alert›"
        )
    pairs = series["values"]
    seconds = np.fromiter(map(itemgetter(0), pairs), float, len(pairs))
    values = np.fromiter(map(float, map(itemgetter(1), pairs)), float, len(pairs))
    labels = series["metric"] | dict(query.labels)
    if not np.isfinite(seconds).all() or not all(isinstance(x, str) for x in labels.values()):
        raise TypeError
    times = np.rint(seconds * 1000)
    inside = (times > start) & (times <= end)
    return as_labels(labels), Samples(times[inside].astype(np.int64), values[inside])


def _joined(query: Query, parts: list[Samples]) -> Samples:
    samples = Samples(*map(np.concatenate, zip(*parts, strict=True)))
    if (np.diff(samples.times) <= 0).any():
        raise InputError(
            f"the server gave a series of {quoted(query.text)} twice, or its samples out of order"
        )
    return samples
