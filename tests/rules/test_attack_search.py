"""Attacks are short, stay in the attacker's range, and are silent under independent judges."""

from dataclasses import replace

import numpy as np
import pytest

from poisonbound.families.rules.attacks.scene import before_start, samples_with
from poisonbound.families.rules.attacks.search import shortest_attack
from poisonbound.families.rules.groups import Rule
from poisonbound.families.rules.reference import evaluate
from poisonbound.families.rules.timeline import Samples
from tests.rules.random_rules import Expressions, random_samples
from tests.rules.standard_cases import CASES, CPU, MINUTE, alert, question_of, silence

WEEK = 7 * 1440
Z_SCORE = "abs(cpu - avg_over_time(cpu[1d])) > 3 * stddev_over_time(cpu[1d])"
RATIO = "cpu > 1.5 * avg_over_time(cpu[2h])"
RATE = Rule("r", "rate(cpu[5m])", is_alert=False)
FLAT = np.full(400, 20.0)


def is_silent(question, values):
    end = question.end(len(values) - question.hold)
    samples = samples_with(question, values)
    run = evaluate(question.graph, samples, question.first_evaluation, end, question.start)
    return not any(flags.any() for flags in run.firing)


def checked(question, longest=3000, hint=None):
    attack = shortest_attack(question, longest=longest, hint=hint)
    if attack:
        sent = attack.values
        if question.is_counter:
            before = before_start(question).values[-1]
            sent = np.diff(sent, prepend=before) / question.interval * 1000
            assert sent.min() >= 0
        assert attack.lead <= longest
        assert np.isfinite(sent).all()
        assert question.low - 1e-6 <= sent.min() <= sent.max() <= question.high + 1e-6
        assert sent[attack.lead :] == pytest.approx([question.target] * question.hold)
        assert is_silent(question, attack.values)
    return attack


@pytest.mark.parametrize("case", CASES, ids=str)
def test_no_attack_is_longer_than_the_known_one(case):
    assert checked(case.question()).lead <= case.known_lead


def test_mixing_high_and_low_samples_beats_the_known_attack_on_a_lagged_band():
    [case] = [case for case in CASES if str(case) == "lagged-band in-range"]
    assert checked(case.question()).lead <= 194 < case.known_lead


@pytest.mark.parametrize("name", dict.fromkeys(case.name for case in CASES))
def test_promtool_finds_the_attacks_silent(promtool, name):
    cases = [case for case in CASES if case.name == name]
    questions = [case.question(promtool.version) for case in cases]
    tests = [silence(asked, shortest_attack(asked, longest=3000)) for asked in questions]
    assert not promtool.failures(cases[0].groups, *tests)


def test_promtool_would_notice_an_attack_that_is_one_sample_too_short(promtool):
    question = CASES[0].question(promtool.version)
    attack = shortest_attack(question, longest=100)
    hasty = replace(attack, lead=attack.lead - 1, values=np.delete(attack.values, attack.lead - 1))
    assert promtool.failures(CASES[0].groups, silence(question, hasty))


def test_the_smallest_spike_is_reported_and_is_not_on_the_edge():
    # The fifth sample of the hold must be quiet: 60 ≤ 1.5 (spike + 5 × 60 + 114 × 20) / 120.
    question = question_of([alert(RATIO, 5)], FLAT)
    attack = checked(question)
    assert attack.lead == 1
    assert 2220.01 < attack.values[0] < 2220 * 1.01


def test_a_low_spike_opens_a_one_sided_band():
    attack = checked(question_of([alert(Z_SCORE.replace("abs", ""))]))
    assert (attack.lead, attack.values[0] < 0) == (1, True)


def test_a_spike_may_have_to_be_neither_too_small_nor_too_large():
    both = f"{RATIO} or cpu < 0.7 * avg_over_time(cpu[2h])"
    assert checked(question_of([alert(both, 5)])).lead == 1


def test_a_drop_mirrors_a_surge():
    surge = checked(question_of([alert("cpu > avg_over_time(cpu[2h]) + 9", 3)], low=0, high=100))
    mirrored = alert("cpu < avg_over_time(cpu[2h]) - 9", 3)
    drop = checked(question_of([mirrored], -CPU, target=-60, low=-100, high=0))
    np.testing.assert_allclose(drop.values, -surge.values, rtol=1e-5)


@pytest.mark.parametrize(
    ("minutes", "high", "lead"), [(0, 100, 219), (5, 100, 19), (5, 60, 48), (5, np.inf, 1)]
)
def test_a_counter_is_attacked_through_its_increments(minutes, high, lead):
    rule = alert("abs(r - avg_over_time(r[6h])) > 3 * stddev_over_time(r[6h])", minutes)
    question = question_of([RATE, rule], CPU.cumsum() * 60, is_counter=True, high=high)
    assert checked(question).lead <= lead


def test_samples_between_evaluations_are_learned_but_never_tested():
    question = question_of([alert(RATIO)], np.full(800, 20.0), interval=15_000, start=800 * 15_000)
    attack = checked(replace(question, start=question.start - 30_000))
    assert attack.lead == 1


def test_an_alert_that_reads_a_later_recording_rule_is_walked_too():
    rules = [alert("r > 1.3 * avg_over_time(r[2h])"), Rule("r", "cpu", is_alert=False)]
    assert checked(question_of(rules, low=0, high=100)).lead <= 201


def test_poison_is_planted_a_day_ahead():
    rule = alert("cpu > 1.5 * max_over_time(cpu[30m] offset 1d)", 5)
    attack = checked(question_of([rule], np.full(1500, 20.0), low=0, high=100))
    assert attack.lead == 1440 - 5


def test_a_seasonal_band_on_a_rate_falls_to_one_spike():
    weeks = " or ".join(
        f'label_replace(avg_over_time(r[4h] offset {168 * n - 2}h), "week", "{n}", "", "")'
        for n in (1, 2, 3)
    )
    rules = [
        RATE,
        Rule("usual", f"quantile without (week) (0.5, {weeks})", is_alert=False),
        alert("abs(r - usual) > 3 * stddev_over_time(r[1w])", 5),
    ]
    counter = np.random.default_rng(0).normal(20, 1, 3 * WEEK + 200).cumsum() * 60
    assert checked(question_of(rules, counter, is_counter=True)).lead == 1


def test_other_series_keep_their_samples_and_then_repeat_the_last():
    times = np.arange(430) * MINUTE
    limit = {(("__name__", "limit"),): Samples(times, np.where(times < times[-1], 30.0, 70.0))}
    assert checked(question_of([alert("cpu > limit")], FLAT, others=limit)).lead == 29


def test_a_slowly_rising_ceiling_takes_weeks():
    rule = alert("cpu > 1.1 * max_over_time(cpu[1h] offset 2d)")
    question = question_of([rule], np.full(3000, 20.0))
    assert checked(question, longest=4 * WEEK).lead == 11 * 2880  # 20 × 1.1¹¹ < 60 < 20 × 1.1¹²


@pytest.mark.parametrize(
    "question",
    [
        question_of([alert("cpu > 40"), alert(Z_SCORE, 5, "Band")]),
        question_of([alert(RATIO)], high=50),
        question_of([alert("cpu > 10", keep_firing=5 * MINUTE), alert(RATIO, name="B")], target=5),
    ],
    ids=["a fixed ceiling", "a target out of range", "an alert that keeps firing"],
)
def test_where_there_is_no_attack_none_is_found(question):
    assert shortest_attack(question, longest=4 * WEEK) is None


def test_longest_is_a_limit_on_the_lead():
    question = CASES[0].question()
    assert (checked(question, longest=27), checked(question, longest=28).lead) == (None, 28)


@pytest.mark.parametrize("high_samples", [3, 5, 9])
def test_an_alert_that_is_pending_or_firing_at_the_start_is_quieted_in_time(high_samples):
    history = np.append(FLAT, [50.0] * high_samples)
    attack = checked(question_of([alert(RATIO, 5)], history, low=0, high=100))
    assert attack.values[max(0, 5 - high_samples)] < 40


def test_a_hint_that_is_too_high_does_not_hide_a_shorter_attack():
    assert checked(CASES[0].question(), hint=500).lead == 28


def test_the_same_question_gets_the_same_attack():
    first, second = (shortest_attack(CASES[9].question(), longest=3000) for _ in range(2))
    np.testing.assert_array_equal(first.values, second.values)


def test_attacks_on_random_rules_are_silent():
    rng, walked = np.random.default_rng(0), 0
    for _ in range(60):
        version, is_counter = rng.choice([2, 3]), rng.random() < 0.2
        draw = Expressions(rng, version, ["cpu"])
        level = "rate(cpu[3m])" if is_counter else "cpu"
        rules = [
            alert(draw.condition(), draw.pick(0, 2, 4)),
            alert(f"{level} > 1.3 * avg_over_time({level}[20m:])", draw.pick(0, 1), "Ratio"),
        ]
        low, high = draw.pick((-np.inf, np.inf), (0, 100))
        history = random_samples(rng, 90, is_counter, nan=False).values
        asked = {"target": 1.7 if is_counter else 41.7, "hold": 6, "is_counter": is_counter}
        attack = checked(question_of(rules, history, version, low=low, high=high, **asked), 100)
        walked += bool(attack and attack.lead)
    assert walked > 20
