"""The docs' table of what is proved. Run this file as a script to rewrite it."""

import itertools
from dataclasses import replace
from pathlib import Path

from poisonbound.families.sphere.bounds.theorems import NoTheorem, theorem_for
from poisonbound.families.sphere.choices import Learns, Policy, RadiusRule
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.retraining import Retraining

INDEX = Path(__file__).parents[2] / "docs" / "proofs" / "index.md"
MARK = "<!-- generated -->"
ROWS = [
    Retraining(policy, rule)
    for rule in RadiusRule
    for policy in Policy
    if not (policy is Policy.AVERAGE_OUT and rule.needs_points)
]
ROWS.insert(2, Retraining(guards=Guards(leak=0.1)))


def budgeted(retraining):
    return replace(retraining, guards=replace(retraining.guards, drift_budget=1))


def columns(retraining):
    """The theorem under each heading; None where the options are refused."""
    loud = None if retraining.guards.leak else replace(retraining, learns=Learns.ALL)
    return {
        "One retraining per record": theorem_for(retraining, False),
        "`--rounds`": theorem_for(retraining, True),
        "`--drift-budget`": theorem_for(budgeted(retraining), False),
        "Both": theorem_for(budgeted(retraining), True),
        "`--learns all`": loud and theorem_for(loud, False),
    }


def cell(theorem):
    if theorem is None:
        return "refused"
    return "none" if isinstance(theorem, NoTheorem) else f"[{theorem.name}]({theorem.page}.md)"


def table():
    headings = ["Radius", "Policy", *columns(ROWS[0])]
    rows = [headings, ["---"] * len(headings)]
    for retraining in ROWS:
        policy = f"`{retraining.policy}`" + (" with `--leak`" if retraining.guards.leak else "")
        rows.append(
            [f"`{retraining.radius_rule}`", policy, *map(cell, columns(retraining).values())]
        )
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def regenerated():
    before, _, after = INDEX.read_text(encoding="utf-8").split(MARK)
    return f"{before}{MARK}\n\n{table()}\n\n{MARK}{after}"


def test_the_table_is_current():
    assert INDEX.read_text(encoding="utf-8") == regenerated(), f"run python {__file__}"


def test_every_theorem_has_its_page():
    for retraining in ROWS:
        for theorem in columns(retraining).values():
            if theorem and not isinstance(theorem, NoTheorem):
                assert INDEX.with_name(f"{theorem.page}.md").is_file()


def test_what_the_table_leaves_out_changes_no_theorem():
    for retraining, batches in itertools.product([*ROWS, *map(budgeted, ROWS)], [False, True]):
        guards = replace(retraining.guards, rate_limit=3, reset_above=0.1)
        varied = replace(retraining, guards=guards, learns=Learns.CLIPPED)
        assert theorem_for(varied, batches) == theorem_for(retraining, batches)


if __name__ == "__main__":
    INDEX.write_text(regenerated(), encoding="utf-8")
