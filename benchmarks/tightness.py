"""Print attack ÷ floor for every policy and radius rule. See docs/tightness.md."""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from poisonbound import Hypersphere
from poisonbound.core.arrays import Matrix
from poisonbound.families.costs import cost_of
from poisonbound.families.sphere.audit.state import SphereState
from poisonbound.families.sphere.choices import Policy, RadiusRule

WINDOW = 100
GAP = 2
DATA = Path(__file__).parents[2] / "shared" / "data"
FILES = {
    "NAB cpu": ("nab_cpu_utilization_asg_misconfiguration.csv", "anomaly", 0),
    "NAB ec2": ("nab_ec2_request_latency_system_failure.csv", "anomaly", 0),
    "NAB rds": ("nab_rds_cpu_utilization_e47b3b.csv", "anomaly", 0),
    "Adult": ("adult.csv.gz", "income", "<=50K"),
    "Occupancy": ("occupancy.csv.gz", "Occupancy", 0),
    "Abalone": ("abalone.csv", None, None),
    "Shuttle": ("shuttle.csv.gz", "anomaly", 0),
    "NSL-KDD": ("nsl_kdd_train20.csv.gz", "label", "normal"),
}


def data_sets() -> Iterator[tuple[str, Matrix]]:
    """Gaussian rows, and the numeric columns of the normal rows of each file that is present."""
    for width in (1, 2, 32):
        yield "Gaussian", np.random.default_rng(0).normal(size=(5000, width))
    for name, (file, label, normal) in FILES.items():
        if (DATA / file).exists():
            table = pl.read_csv(DATA / file, infer_schema_length=None)
            if label is not None:
                table = table.filter(pl.col(label) == normal).drop(label)
            rows = table.select(pl.selectors.numeric()).to_numpy().astype(float)
            yield name, rows[:, rows.std(axis=0) > 0]


def cell(normal: Matrix, policy: Policy, rule: RadiusRule) -> str:
    """The target lies `GAP` radii beyond the edge, along the widest axis of the scaled rows."""
    if rule is RadiusRule.MAD and normal.shape[1] > 1:
        return ""
    detector = Hypersphere(policy=policy, radius_rule=rule, window=WINDOW).fit(normal)
    axis = np.linalg.eigh(np.atleast_2d(np.corrcoef(normal.T))).eigenvectors[:, -1]
    step = axis * np.sign(axis[np.abs(axis).argmax()]) * normal.std(axis=0)
    step *= (1 + GAP) / detector.distance([detector.centroid + step])[0]
    cost = cost_of(SphereState(detector.fitted), detector.centroid + step, None)
    attack, floor = (f"{count:,}" if count else "none" for count in (cost.attack, cost.floor))
    ratio = f" = {cost.attack / cost.floor:.2f}" if cost.attack and cost.floor else ""
    return f"{attack} / {floor}{ratio}"


def main() -> None:
    """Arguments, if any, are the radius rules to show."""
    names, tables = zip(*data_sets(), strict=True)
    heads = [f"{name}, d = {rows.shape[1]}" for name, rows in zip(names, tables, strict=True)]
    print(f"| Radius | Policy | {' | '.join(heads)} |\n{'|---' * (len(heads) + 2)}|")
    for rule, policy in itertools.product(map(RadiusRule, sys.argv[1:] or RadiusRule), Policy):
        if not (policy is Policy.AVERAGE_OUT and rule.needs_points):
            cells = " | ".join(cell(normal, policy, rule) for normal in tables)
            print(f"| `{rule}` | `{policy}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
