"""Write a ``promtool test rules`` file, and beside it the rules that it runs."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_PROMTOOL_SAMPLES
from poisonbound.families.rules.graph import Graph, Op
from poisonbound.families.rules.groups import Group, Rule
from poisonbound.families.rules.promql.resolving import resolve
from poisonbound.families.rules.promtool.cases import Case, Expectation
from poisonbound.families.rules.promtool.staging import Placed, Stage, duration, placed, staged
from poisonbound.families.rules.reference import evaluate
from poisonbound.families.rules.timeline import Samples, Timeline

_LOADED = Rule("poisonbound:rules_loaded", "1", is_alert=False)
"""promtool only warns of a missing rule file, and without rules no alert would fire."""
_PLAIN_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_]*")


def rules_path(path: Path) -> Path:
    """Where `write_test` puts the rules of the test at `path`."""
    return path.with_name(re.sub(r"[*?\[\\]", "_", path.stem) + ".rules.yml")


def write_test(
    path: Path, groups: Sequence[Group], cases: Sequence[Case], version: int
) -> list[str]:
    """Write the test, and the rules that its alerts need to `rules_path`.

    Returns
    -------
    Notes for the user on how to run it and on what promtool does differently. They also head the
    file. If such a difference would change the outcome, this raises `InputError` instead.
    """
    stage = staged(groups, cases, version)
    tests, notes = [], dict.fromkeys(stage.notes)
    for case in cases:
        test = placed(case, stage)
        graph = resolve(stage.groups, list(case.series), version).graph
        _check(graph, stage, test)
        notes |= dict.fromkeys([*test.notes, *_flags(graph)])
        tests.append(_test(test, stage))
    names = [f"{at + 1}. {group.name}" for at, group in enumerate(stage.groups)]
    rules = [_group(name, group) for name, group in zip(names, stage.groups, strict=True)]
    rules.append(_group("loaded", Group("", (_LOADED,))))
    _dump(rules_path(path), {"groups": rules}, [f"The rules that {path.name!r} tests."])
    document = {
        "rule_files": [rules_path(path).name],
        "evaluation_interval": duration(stage.interval),
        "group_eval_order": [*names, "loaded"],
        "tests": tests,
    }
    _dump(path, document, [f"Run this with `promtool test rules` of Prometheus {version}.", *notes])
    return list(notes)


def refuse_long_range(samples: int) -> None:
    """Refuse a test in which one range holds this many samples."""
    if samples >= MAX_PROMTOOL_SAMPLES:
        raise InputError(
            f"a range in these rules holds {samples:,} samples, and `promtool test rules` stops at "
            f"{MAX_PROMTOOL_SAMPLES:,}; export the attack as CSV and replay it on a test server"
        )


def _check(graph: Graph, stage: Stage, test: Placed) -> None:
    """Refuse a test that promtool would fail for reasons of its own."""
    samples, claims = dict(enumerate(test.case.series.values())), test.case.expectations
    end = max(claim.end for claim in claims)
    timeline = Timeline.of(graph, {at: s.times for at, s in samples.items()}, 0, end)
    most = max((int((b - a).max(initial=0)) for a, b in timeline.spans.values()), default=0)
    refuse_long_range(most)
    notes = [*stage.notes, *test.notes]
    reads_time = any(node.op is Op.TIME for node in graph.nodes)
    if not (notes or stage.lead_in or (reads_time and test.origin)):
        return
    firing = evaluate(graph, samples, 0, end, since=min(claim.begin for claim in claims)).firing
    for claim in claims:
        fires = any(
            flags[(claim.begin <= ticks) & (ticks <= claim.end)].any()
            for alert, flags in zip(graph.alerts, firing, strict=True)
            if alert.rule.name in claim.alerts and set(claim.labels) <= set(alert.labels)
            for ticks in [timeline.ticks[alert.node]]
        )
        if fires != claim.fires:
            cause = "; ".join(notes) or "promtool starts at time 0"
            raise InputError(
                f"promtool cannot show {test.case.name!r}, as the outcome changes there ({cause}); "
                "export the attack as CSV and replay it on a test server"
            )


def _flags(graph: Graph) -> list[str]:
    experimental = {Op.MAD_OVER_TIME, *([Op.SMOOTHED] if graph.version >= 3 else [])}
    is_needed = any(node.op in experimental for node in graph.nodes)
    return ["promtool needs --enable-feature=promql-experimental-functions"] if is_needed else []


def _test(test: Placed, stage: Stage) -> dict[str, Any]:
    claims = test.case.expectations
    loaded = {
        "expr": f"sum({_LOADED.name})",
        "eval_time": "0s",
        "exp_samples": [{"labels": "{}", "value": 1}],
    }
    return {
        "name": test.case.name,
        "interval": duration(test.grid),
        "promql_expr_test": [loaded, *(_claim(claim, stage) for claim in claims)],
        "input_series": [
            {"series": _selector(labels), "values": _values(samples, test.grid)}
            for labels, samples in test.case.series.items()
            if len(samples.times)
        ],
    }


def _claim(claim: Expectation, stage: Stage) -> dict[str, Any]:
    begin, end = claim.begin + -claim.begin % stage.interval, claim.end - claim.end % stage.interval
    # The range starts between two evaluations, so that it holds the same ones in each version.
    # If the claim covers none, it is read from before the first of all.
    span = duration(max(end - begin, 0) + stage.interval // 2)
    skipped = end + stage.interval if begin > end else 0
    ranges = []
    for group in stage.groups:
        back = group.query_offset + skipped
        for name in (r.name for r in group.rules if r.is_alert and r.name in claim.alerts):
            labels = {**dict(claim.labels), "alertname": name, "alertstate": "firing"}
            offset = f" offset {duration(back)}" if back else ""
            ranges.append(f"count_over_time(ALERTS{_selector(labels.items())}[{span}]{offset})")
    expr = " or ".join(dict.fromkeys(ranges))
    return {
        "expr": f"group({expr})" if claim.fires else expr,
        "eval_time": duration(end),
        "exp_samples": [{"labels": "{}", "value": 1}] if claim.fires else [],
    }


def _selector(labels: Iterable[tuple[str, str]]) -> str:
    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    pairs = (f"{k if _PLAIN_NAME.fullmatch(k) else quoted(k)}={quoted(v)}" for k, v in labels)
    return "{" + ", ".join(pairs) + "}"


def _values(samples: Samples, grid: int) -> str:
    """Each value in full precision, after the count of empty slots before it."""
    gaps = np.diff(samples.times // grid, prepend=-1) - 1
    pairs = zip(gaps.tolist(), samples.values.tolist(), strict=True)
    return " ".join(f"_x{gap} {value!r}" if gap else repr(value) for gap, value in pairs)


def _group(name: str, group: Group) -> dict[str, Any]:
    offset = {"query_offset": duration(group.query_offset)} if group.query_offset else {}
    return {"name": name, **offset, "rules": [_rule(rule) for rule in group.rules]}


def _rule(rule: Rule) -> dict[str, Any]:
    waits = {"for": rule.pending, "keep_firing_for": rule.keep_firing}
    return {
        "alert" if rule.is_alert else "record": str(rule.name),
        "expr": str(rule.expr),
        **{key: duration(wait) for key, wait in waits.items() if wait},
        **({"labels": {str(k): str(v) for k, v in rule.labels.items()}} if rule.labels else {}),
    }


def _dump(path: Path, document: dict[str, Any], comments: Sequence[str]) -> None:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style, yaml.width = False, 2**31
    yaml.representer.sort_base_mapping_type_on_output = False
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"# {comment}\n" for comment in comments)
        yaml.dump(document, file)
