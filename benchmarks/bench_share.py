"""Mixed traffic: the Monte Carlo's speed, the share's cost in the demo, and how tight it is."""

import contextlib
import io
from collections.abc import Iterator

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits

from benchmarks.measuring import Row, best_seconds
from poisonbound import Hypersphere, audit
from poisonbound.cli.main import run
from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.domain import Domain
from poisonbound.families.sphere.attacks.goal import Goal
from poisonbound.families.sphere.attacks.mixed_traffic import Mixed
from poisonbound.families.sphere.attacks.schedules import Schedule

WINDOW = 1000
GAP = 2
SHARE = 0.2
ARRIVALS = 200_000


def rows() -> Iterator[Row]:
    yield from _step_rows()
    yield _demo_row()
    for name, normal, geometry, target in _tables():
        yield _tightness_row(name, normal, geometry, target)


def _step_rows() -> Iterator[Row]:
    normal = np.random.default_rng(0).normal(size=(5000, 10))
    sphere = Hypersphere(geometry="euclidean").fit(normal).fitted.sphere
    goal = Goal(np.eye(10)[0] * (1 + GAP) * sphere.radius, Domain.everything(10))
    attack = Mixed(normal, SHARE, seed=(0,))
    assert not attack.wins(sphere, goal, Schedule(ARRIVALS), 1e-9), "a win would cut the run short"
    ours = best_seconds(lambda: attack.wins(sphere, goal, Schedule(ARRIVALS), 1e-9), 15) / ARRIVALS
    # The audit makes 10 runs at a share. numpy is at its best on far more, and there the gain is
    # well under 5, so that row is shown too.
    for runs, target in ((10, 5), (100, 5), (1000, None)):
        theirs = _numpy_step(normal, goal.target, sphere.radius, runs)
        work = f"A Monte Carlo step beside numpy, vectorised over {runs:,} runs, d = 10"
        yield Row(work, theirs / ours, f"{ours * 1e9:.0f} ns, {theirs * 1e9:.0f} ns", target)


def _numpy_step(normal: Matrix, target: Vector, radius: float, runs: int) -> float:
    """Seconds for each arrival of each run, with average-out's rule alone and no guard."""
    random = np.random.default_rng(0)

    def simulate() -> None:
        centres, won = np.zeros((runs, len(target))), np.zeros(runs, bool)
        for _ in range(ARRIVALS // 10 // runs):
            offsets = normal.take(random.integers(len(normal), size=runs), axis=0) - centres
            offsets *= (np.einsum("ij,ij->i", offsets, offsets) <= radius**2)[:, None]
            headings = target - centres
            distances = np.sqrt(np.einsum("ij,ij->i", headings, headings))
            won |= distances <= radius
            headings *= (radius / distances)[:, None]
            centres += np.where(random.random((runs, 1)) < SHARE, headings, offsets) / WINDOW

    return best_seconds(simulate, 15) / (ARRIVALS // 10)


def _demo_row() -> Row:
    def demo(*options: str) -> None:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            assert run(["audit", "--demo", *options]) == 0

    full, quick = best_seconds(demo), best_seconds(lambda: demo("--quick"))
    work = "The warm demo with share and advice, over the same without; imports left out"
    return Row(work, full / quick, f"{full:.2f} s, {quick:.2f} s", at_most=3)


def _tables() -> Iterator[tuple[str, Matrix, str, float | None]]:
    random, cancer = np.random.default_rng(0), load_breast_cancer()
    for width in (2, 5, 10, 100):
        yield f"Gaussian, d = {width}", random.normal(size=(5000, width)), "euclidean", 0.5
    for geometry in ("scaled", "euclidean"):
        benign = cancer.data[cancer.target == 1]
        yield f"breast cancer, {geometry}", np.resize(benign, (3 * 357, 30)), geometry, 0.35
        yield f"digits, {geometry}", load_digits().data, geometry, None


def _tightness_row(name: str, normal: Matrix, geometry: str, target: float | None) -> Row:
    """The target lies along the widest axis. Repeating a short table leaves its law as it is."""
    found = audit(normal, policy="average-out", window=WINDOW, geometry=geometry, horizon=150_000)
    share = min(found.findings, key=lambda finding: abs(finding.gap - GAP)).share
    detail = f"{share.floor:.3f} proved, {share.attack:.3f} won"
    return Row(f"Proved share ÷ attack's share, {name}", share.floor / share.attack, detail, target)
