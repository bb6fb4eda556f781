"""Which targets get a finding, and which need no poison at all."""

from collections import defaultdict

import numpy as np

from poisonbound.core.arrays import Counts, Flags, Vector
from poisonbound.core.findings import Target
from poisonbound.core.results import AlreadyAccepted, Tally
from poisonbound.families.detectors import Verdicts
from poisonbound.features.traffic import Traffic

MOST_SHOWN = 100


def chosen_targets(traffic: Traffic, verdicts: Verdicts) -> list[Target]:
    """Each given target, or each label's median record among those that the detector rejects."""
    scores, detected = verdicts.scores, ~verdicts.accepted
    if not traffic.targets_given:
        groups = list(_rows_by_label(traffic).values())
    elif len(traffic.targets) > MOST_SHOWN:
        groups = [np.arange(len(traffic.targets))]
    else:
        groups = list(np.arange(len(traffic.targets))[:, None])
    return [target_at(traffic, _median_detected(scores, detected, group)) for group in groups]


def target_at(traffic: Traffic, index: int) -> Target:
    """One of the traffic's target records."""
    record = traffic.target_records.row(index, named=True)
    row = int(traffic.target_rows[index])
    return Target(traffic.target_labels[index], row, record, traffic.targets[index])


def tally_accepted(traffic: Traffic, accepted: Flags) -> AlreadyAccepted:
    """Count the accepted targets, in all and by label."""
    by_label = {
        label: Tally(int(accepted[rows].sum()), len(rows))
        for label, rows in _rows_by_label(traffic).items()
        if label is not None
    }
    return AlreadyAccepted(int(accepted.sum()), len(accepted), by_label)


def _rows_by_label(traffic: Traffic) -> dict[str | None, Counts]:
    rows = defaultdict(list)
    for index, label in enumerate(traffic.target_labels):
        rows[label].append(index)
    return {label: np.array(rows[label]) for label in sorted(rows, key=str)}


def _median_detected(scores: Vector, detected: Flags, rows: Counts) -> int:
    pool = rows[detected[rows]] if detected[rows].any() else rows
    return int(pool[np.argsort(scores[pool], kind="stable")[(len(pool) - 1) // 2]])
