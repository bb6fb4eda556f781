"""Traffic for the cosine geometry, in which each record is scaled to length 1 as it is read."""

from dataclasses import replace

from poisonbound.core.directions import unit_rows
from poisonbound.features.traffic import Traffic


def by_direction(traffic: Traffic) -> Traffic:
    """The same traffic as unit vectors. A zero vector is refused by its row."""
    if traffic.encoding.cosine:
        return traffic
    target_row = "in the targets, row" if traffic.targets_given else "row"
    return replace(
        traffic,
        encoding=traffic.encoding.by_direction(),
        normal=unit_rows(traffic.normal[:], traffic.normal_rows),
        targets=unit_rows(traffic.targets, traffic.target_rows, target_row),
    )
