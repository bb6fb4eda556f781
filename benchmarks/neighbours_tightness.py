"""Print attack ÷ floor for nearest neighbours. See docs/tightness.md."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks.tightness import DATA
from poisonbound.auditing.api import audit
from poisonbound.core.arrays import Matrix
from poisonbound.families.costs import cost_of

COUNTS = (1, 5, 20)
POLICIES = ("grow", "oldest-out")
WINDOW = 1000
TARGETS = 8


def data_sets() -> Iterator[tuple[str, Matrix, Matrix, str]]:
    """A name, normal rows, candidate targets and a geometry."""
    random = np.random.default_rng(0)
    for width in (2, 10, 32):
        normal, headings = random.normal(size=(2, WINDOW, width))
        headings /= np.linalg.norm(headings, axis=1, keepdims=True)
        lengths = random.uniform(3, 6, (WINDOW, 1)) * width**0.5
        yield f"Gaussian, d = {width}", normal, headings * lengths, "scaled"
    if (path := DATA / "shuttle.csv.gz").exists():
        table = pl.read_csv(path)
        rows, bad = table.drop("anomaly").to_numpy().astype(float), table["anomaly"].to_numpy() > 0
        yield "Shuttle, d = 9", rows[~bad][-WINDOW:], random.permutation(rows[bad]), "scaled"
    normal = random.normal(size=384) + 0.3 * random.normal(size=(WINDOW, 384))
    yield "Gaussian, d = 384, cosine", normal, random.normal(size=(WINDOW, 384)), "cosine"


def cell(normal: Matrix, targets: Matrix, geometry: str, policy: str, count: int) -> str:
    """The sums over the first few detected targets, and the worst ratio of any one."""
    options = {"learns": "accepted", "radius_rule": "fixed", "scales": "frozen", "quick": True}
    found = audit(normal, normal[:1], neighbours=count, policy=policy, geometry=geometry, **options)
    inputs = found.made_from
    detector = (
        inputs.options.fit(inputs.traffic, inputs.request, lambda _: None).subjects[0].current
    )  # type: ignore[union-attr]
    detected = targets[~detector.judge(targets).accepted][:TARGETS]
    costs = [cost_of(detector, target, None) for target in detected]
    attacks, floors = np.array([(each.attack or np.inf, each.floor) for each in costs], float).T
    return f"{attacks.sum():,.0f} / {floors.sum():,.0f}; worst {(attacks / floors).max():.2f}"


def main() -> None:
    """One row for each data set and policy."""
    print(f"| Rows | Policy | {' | '.join(f'K = {x}' for x in COUNTS)} |\n{'|---' * 5}|")
    for name, *given in data_sets():
        for policy in POLICIES:
            cells = " | ".join(cell(*given, policy, count) for count in COUNTS)
            print(f"| {name} | `{policy}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
