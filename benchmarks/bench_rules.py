"""Alert rules: backtests and audits beside promtool, how they scale, and how tight they are.

Times are CPU times, and promtool's start-up is subtracted. It is the first promtool on the PATH.
"""

import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measuring import Row
from poisonbound import rules
from poisonbound.families.rules.attacks.search import RuleAttack, shortest_attack
from poisonbound.families.rules.backtest import Backtest, backtest
from poisonbound.families.rules.bounds.lead_floor import lead_floor
from poisonbound.families.rules.groups import Group
from poisonbound.families.rules.promtool.cases import Case, Expectation
from poisonbound.families.rules.promtool.writing import write_test
from poisonbound.families.rules.question import Question
from tests.rules.histories import table
from tests.rules.promtool import Promtool
from tests.rules.seasonal import seasonal_question
from tests.rules.standard_cases import CASES, CPU, SIGNAL, alert, question_of, silence

WEEK = 7 * 1440
SHAPES = {
    "z-score": "abs(cpu - avg_over_time(cpu[{0}m])) > 3 * stddev_over_time(cpu[{0}m])",
    "quantile": "cpu > 1.2 * quantile_over_time(0.95, cpu[{0}m])",
}


def rows() -> Iterator[Row]:
    yield from _tightness_rows()
    yield from _every_start_rows()
    yield from _seasonal_rows()
    for name, shape in SHAPES.items():
        yield from _scale_rows(name, shape)
    if not (path := shutil.which("promtool")):
        raise SystemExit("the last rule benchmarks need promtool on the PATH")
    with tempfile.TemporaryDirectory() as folder:
        peer = _Peer(Promtool.at(path, Path(folder)))
        yield from _backtest_rows(peer)
        yield from _audit_rows(peer)


def _cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def _backtest(question: Question) -> Backtest:
    return backtest(question.graph, question.history, 0, question.start - 1)


def _audit(question: Question) -> tuple[int, RuleAttack]:
    _backtest(question)
    floor = lead_floor(question, longest=4 * WEEK).floor
    return floor, shortest_attack(question, longest=4 * WEEK, hint=floor)


class _Peer:
    """Times `promtool test rules` on one core."""

    def __init__(self, promtool: Promtool) -> None:
        self.promtool, self.version, self.start_up = promtool, promtool.version, 0.0
        series = {SIGNAL: question_of([alert("cpu < 0")], np.ones(1)).history[0]}
        idle = Case("idle", series, 0, [Expectation(["Odd"], 0, 0)])
        self.start_up = self.seconds([Group("g", (alert("cpu < 0"),))], idle, repeats=5)

    def seconds(self, groups: list[Group], case: Case, repeats: int = 1) -> float:
        test, times = self.promtool.folder / "test.yml", []
        write_test(test, groups, [case], self.version)
        command = [self.promtool.path, "test", "rules", str(test)]
        for _ in range(repeats):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run(
                command, check=True, capture_output=True, env=os.environ | {"GOMAXPROCS": "1"}
            )
            times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
        return min(times) - self.start_up


def _backtest_rows(peer: _Peer) -> Iterator[Row]:
    for case in CASES:
        if case.attacker == "any" and case.name in ("z-1h", "ratio-lagged", "quantile"):
            question = case.question(peer.version)
            fires = bool(_backtest(question).alerts[0].firing.any())
            claim = Expectation([case.rule.name], 0, question.start - 1, fires)
            series = {SIGNAL: question.history[0]}
            theirs = peer.seconds(case.groups, Case("backtest", series, 0, [claim]))
            ours = _cpu_seconds(partial(_backtest, question))
            yield Row(
                f"Backtest of `{case.name}`, times faster than promtool {peer.version}",
                theirs / ours,
                f"{ours * 1e3:.2f} ms against {theirs * 1e3:,.0f} ms for two days of minutes",
                at_least=20,
            )


def _audit_rows(peer: _Peer) -> Iterator[Row]:
    timed = []
    for case in CASES:
        question = case.question(peer.version)
        theirs = peer.seconds(case.groups, silence(question, _audit(question)[1]), repeats=3)
        ours = _cpu_seconds(partial(_audit, question))
        timed.append(
            (ours / theirs, f"`{case}`: {ours * 1e3:.0f} ms against {theirs * 1e3:.0f} ms")
        )
    timed.sort()
    for which, (ratio, detail) in {"median": timed[len(timed) // 2], "worst": timed[-1]}.items():
        work = (
            f"Floor, attack and backtest ÷ promtool {peer.version}'s replay of the attack, {which}"
        )
        yield Row(work, ratio, detail, at_most=1)


def _tightness_rows() -> Iterator[Row]:
    found = []
    for case in CASES:
        floor, attack = _audit(case.question())
        ratio = 1 if attack.lead == floor else attack.lead / floor
        found.append((ratio, f"`{case}`: {attack.lead} against {floor}"))
    median = statistics.median(ratio for ratio, _ in found)
    yield Row("Rule attack ÷ floor, median", median, f"{len(found)} cases", at_most=1.1)
    yield Row("Rule attack ÷ floor, worst", *max(found), at_most=1.3)


def _every_start_rows() -> Iterator[Row]:
    times, gaps, data = [], [], table(len(CPU), cpu=CPU)
    for case in (case for case in CASES if case.attacker == "any" and case.known_lead):
        asked = {"expr": case.rule.expr, "for_": f"{case.rule.pending}ms", "valid": "0:100"}
        seconds = []
        for starts in (24, None):
            begin = time.process_time()
            found = rules.audit(**asked, data=data, target=60, starts=starts).signals[0]
            seconds.append(time.process_time() - begin)
        detail = f"`{case.name}`: {seconds[1]:.1f} s against {seconds[0]:.1f} s"
        times.append((seconds[1] / seconds[0], detail))
        for each in found.findings:
            attack, floor = each.lead.attack, each.lead.floor
            gaps.append(
                (attack / floor, f"`{case.name} {each.attacker}`: {attack} against {floor}")
            )
    for which, place in (("median", len(times) // 2), ("worst", -1)):
        yield Row(f"Audit from every start ÷ from 24, {which}", *sorted(times)[place])
    yield Row(
        "Rule attack ÷ floor from every start, median", *sorted(gaps)[len(gaps) // 2], at_most=1.1
    )
    yield Row("Rule attack ÷ floor from every start, worst", *max(gaps), at_most=1.3)


def _seasonal_rows() -> Iterator[Row]:
    for minutes in (1, 5):
        start = time.process_time()
        floor, attack = _audit(seasonal_question(minutes))
        yield Row(
            f"Rule attack ÷ floor, GitLab's seasonal shape with a baseline every {minutes}m",
            attack.lead / floor,
            f"{attack.lead} against {floor}, in {time.process_time() - start:.1f} s",
            at_most=1.3,
        )


def _scale_rows(name: str, shape: str) -> Iterator[Row]:
    def cost(history: int, window: int) -> tuple[float, int]:
        values = np.random.default_rng(0).normal(20, 1, history)
        run = partial(_backtest, question_of([alert(shape.format(window))], values))
        seconds = _cpu_seconds(run, 5)
        tracemalloc.start()
        run()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return seconds, peak

    for grown, sizes in {
        "history": [(4 * WEEK, 1440), (40 * WEEK, 1440)],
        "window": [(4 * WEEK, WEEK // 10), (4 * WEEK, WEEK)],
    }.items():
        (quick, small), (slow, large) = (cost(*size) for size in sizes)
        work = f"Backtest of a {name} rule with ten times the {grown}"
        times = f"{slow * 1e3:.0f} ms against {quick * 1e3:.0f} ms"
        yield Row(f"{work}: time", slow / quick, times, at_most=12)
        yield Row(f"{work}: memory", large / small, f"{large / 1e6:.0f} MB", at_most=12)
