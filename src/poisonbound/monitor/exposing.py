"""Serving a watcher's counts and bounds for Prometheus to scrape."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from poisonbound.core.errors import InputError
from poisonbound.monitor.address import Address
from poisonbound.monitor.groups import Members

if TYPE_CHECKING:
    from prometheus_client import Metric

COUNTERS = {
    "records": "Records that were read and judged.",
    "alarms": "Records that raised an alarm.",
    "notices": "Notices given.",
}
GAUGES = {
    "limit": "Every value beyond this raises an alarm, whatever the detector is sent.",
    "fence": "No value beyond this is accepted before another notice.",
}
ERRORS = "Records that could not be read, or whose group the model does not have."


@dataclass(eq=False)
class Tally:
    """What a watcher has answered. Only the model's own groups become labels, so none are added."""

    members: Members
    errors: int = 0

    def __post_init__(self) -> None:
        self.counts = np.zeros((len(self.members.models), len(COUNTERS)), np.int64)

    def collect(self) -> Iterator["Metric"]:
        """The present figures, as prometheus_client asks for them."""
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

        by = ["group"] * (self.members.by is not None)
        counters = [
            CounterMetricFamily(f"poisonbound_{x}", y, labels=by) for x, y in COUNTERS.items()
        ]
        labels = [*by, "column", "side"]
        gauges = {
            x: GaugeMetricFamily(f"poisonbound_{x}", y, labels=labels) for x, y in GAUGES.items()
        }
        for (name, model), counts in zip(
            self.members.models.items(), self.counts.tolist(), strict=True
        ):
            group = [name] * len(by)
            for counter, count in zip(counters, counts, strict=True):
                counter.add_metric(group, count)
            for bound in model.bounds():
                gauges[bound.what].add_metric([*group, bound.column, "lower"], bound.low)
                gauges[bound.what].add_metric([*group, bound.column, "upper"], bound.high)
        yield from counters
        yield CounterMetricFamily("poisonbound_errors", ERRORS, self.errors)
        yield from (gauge for gauge in gauges.values() if gauge.samples)


@contextmanager
def serving(tally: Tally, address: Address) -> Iterator[Address]:
    """Serve the tally from another thread. Gives the address, with the port that was taken."""
    from prometheus_client import CollectorRegistry, start_http_server

    for model in tally.members.models.values():
        model.bounds()  # What is worked out only once is not worked out during a scrape.
    registry = CollectorRegistry()
    registry.register(tally)
    try:
        server, _ = start_http_server(address.port, address.host, registry)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot listen on {address}: {cause}; give another ‹listen›") from None
    with server:
        try:
            yield address._replace(port=server.server_port)
        finally:
            server.shutdown()
