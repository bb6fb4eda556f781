"""A seasonal rule in the shape that GitLab's runbooks use, with its baseline in a group apart."""

import numpy as np

from poisonbound.families.rules.groups import Group
from tests.rules.floor_questions import MINUTE, alert, ask, record


def seasonal_question(baseline_minutes, week=7 * 1440, version=3):
    """The median of this hour in three past weeks, plus growth, ± 3 deviations of the last week."""
    around = week // 84
    guesses = " or ".join(
        f"label_replace(avg_over_time(x[{2 * around}m] offset {n * week - around}m)"
        f' + mean - mean offset {n * week}m, "weeks", "{n}", "", "")'
        for n in (1, 2, 3)
    )
    baseline = (
        record("mean", f"avg_over_time(x[{week}m])"),
        record("deviation", f"stddev_over_time(x[{week}m])"),
        record("expected", f"quantile without (weeks) (0.5, {guesses})"),
    )
    groups = [
        Group("baseline", baseline, baseline_minutes * MINUTE),
        Group("alerts", (alert("abs((x - expected) / deviation) > 3", 5),)),
    ]
    values = np.random.default_rng(0).normal(20, 1, 4 * week + 60)
    return ask(groups, values, 60, 0, 100, version=version)
