"""The attack on nearest-out, beside general solvers and beside the other policies."""

import contextlib
import copy
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import chi2

from benchmarks.cell_solvers import bisected_gain, cone_gain, in_radii
from benchmarks.measuring import Row, best_seconds
from poisonbound import Hypersphere, Threat, certify, simulate
from poisonbound.cli.main import run
from poisonbound.core.arrays import Matrix
from poisonbound.families.sphere.attacks.greedy_steps import GreedySteps
from poisonbound.families.sphere.choices import Policy

NSL_KDD = Path(__file__).parents[2] / "shared" / "data" / "nsl_kdd_train20.csv.gz"
WIDTH = 32
RADIUS = float(np.sqrt(chi2.ppf(0.999, WIDTH)))
HEADING = np.eye(WIDTH)[0]
TIMED_STEPS = 50
SAMPLED_CELLS = 100
SEEDS = range(8)


def gaussian(count: int, width: int = WIDTH) -> Matrix:
    return np.random.default_rng(0).normal(size=(count, width))


def warm_step(window: Matrix, warming: int) -> tuple[float, Matrix]:
    """Seconds for an exact step and its replay, and the window in radii when timing began."""
    walker = GreedySteps.start(window, RADIUS, np.eye(window.shape[1])[0])
    walker.run(warming)
    points = in_radii(walker.sphere.state.memory.points, RADIUS)
    copies = [copy.deepcopy(walker) for _ in range(9)]
    seconds = best_seconds(lambda: copies.pop().run(TIMED_STEPS), repeats=len(copies))
    return seconds / TIMED_STEPS, points


def cone_step(points: Matrix) -> float:
    """Seconds for Clarabel to solve every cell, scaled up from a sample in a large window."""
    cells = range(0, len(points), len(points) // SAMPLED_CELLS)
    seconds = best_seconds(lambda: [cone_gain(points, HEADING, cell) for cell in cells], repeats=2)
    return seconds * len(points) / len(cells)


def speed_up(work: str, ours: float, theirs: float, at_least: float, note: str = "") -> Row:
    detail = f"{ours * 1e6:,.0f} µs and {theirs * 1e3:,.0f} ms{note}"
    return Row(work, theirs / ours, detail, at_least=at_least)


def small_window() -> Iterator[Row]:
    step, points = warm_step(gaussian(100), warming=400)
    cone, bisection = cone_step(points), best_seconds(lambda: bisected_gain(points, HEADING))
    work = "A warm nearest-out step, N = 100, d = 32: times faster than "
    yield speed_up(work + "Clarabel", step, cone, 10_000)
    yield speed_up(work + "Algorithm 4.1, corrected, on DAQP", step, bisection, 500)
    detector = Hypersphere(policy="nearest-out", geometry="euclidean", radius=RADIUS)
    threat = Threat(target=detector.fit(gaussian(100)).centroid + 3 * RADIUS * HEADING)
    length = simulate(detector, threat).length
    record = best_seconds(lambda: simulate(detector, threat), repeats=9) / length
    work = "A whole nearest-out `simulate`, per record: times faster than Clarabel"
    yield speed_up(work, record, cone, 5_000, f"; {length} records")


def large_window() -> Iterator[Row]:
    step, points = warm_step(gaussian(1000), warming=4000)
    work = "A warm nearest-out step, N = 1,000, d = 32: times faster than Clarabel"
    yield speed_up(work, step, cone_step(points), 100_000, f", from {SAMPLED_CELLS} cells")


def attack_and_floor(seed: int) -> tuple[int, int]:
    """For a default detector on Gaussian rows, and a target two radii beyond its edge."""
    window = np.random.default_rng(seed).normal(size=(100, WIDTH))
    detector, centre = Hypersphere(policy="nearest-out").fit(window), window.mean(axis=0)
    threat = Threat(target=centre + 3 * HEADING / detector.distance([centre + HEADING])[0])
    trace, floor = simulate(detector, threat), certify(detector, threat).floor
    assert trace.succeeded
    assert floor
    return trace.length, floor


def tightness() -> Row:
    attack, floor = max(map(attack_and_floor, SEEDS), key=lambda pair: pair[0] / pair[1])
    work = f"Nearest-out attack over floor, N = 100, d = 32, gap 2: worst of {len(SEEDS)} seeds"
    return Row(work, attack / floor, f"{attack} and {floor} records", at_most=1.3)


def audit_seconds(policies: list[Policy]) -> float:
    arguments = ["audit", str(NSL_KDD), "--label", "label", *(f"--policy={x}" for x in policies)]
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert run(arguments) == 0
        return best_seconds(lambda: run(arguments), repeats=2)


def whole_audit() -> Row:
    five = audit_seconds(list(Policy))
    four = audit_seconds([policy for policy in Policy if policy is not Policy.NEAREST_OUT])
    work = "The warm NSL-KDD audit: five policies over the four without nearest-out"
    return Row(work, five / four, f"{five:.1f} s and {four:.1f} s", at_most=5)


def rows() -> Iterator[Row]:
    yield tightness()
    yield from small_window()
    yield from large_window()
    if NSL_KDD.exists():
        yield whole_audit()
