"""The audit's findings in plain words, for the terminal and the page alike."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from poisonbound.core.findings import Cost, Finding, History, Share, Target
from poisonbound.core.results import Audit, Input
from poisonbound.features.durations import format_duration
from poisonbound.report.formatting import count, moment, plural, rate, share

NAMES_SHOWN = 10


def data_read(read: Input) -> str:
    """The rows, and each column's kind."""
    skipped = f", {read.skipped_rows:,} skipped" if read.skipped_rows else ""
    pace = f", one every {format_duration(read.interval)}" if read.interval else ""
    by_kind = defaultdict(list)
    for name, kind in read.columns.items():
        by_kind[kind].append(name)
    kinds = " ".join(f"{kind.capitalize()}: {', '.join(names)}." for kind, names in by_kind.items())
    return (
        f"{plural(read.rows, 'row')}{pace}: {read.normal_rows:,} normal{skipped}; "
        f"{plural(read.target_rows, 'target')}. {kinds}"
    )


def already_accepted(audit: Audit) -> str:
    """How many targets need no poison."""
    accepted = audit.already_accepted
    if not accepted.of:
        where = "at gaps 0.5, 1 and 2"
        if audit.detector.geometry in ("rbf", "own kernel"):
            where = "1.5, 2 and 3 times as far out as the farthest accepted row,"
        return (
            f"no targets were given, so the findings are for generic records {where} "
            "along the data's widest axis."
        )
    labels = sorted(accepted.by_label.items(), key=lambda entry: -entry[1].count)
    parts = [f"{label} {tally.count:,} of {tally.of:,}" for label, tally in labels if tally.count]
    more = ", ..." if len(parts) > NAMES_SHOWN else ""
    detail = f": {', '.join(parts[:NAMES_SHOWN])}{more}" if parts and len(labels) > 1 else ""
    total = f"{accepted.count:,} of {plural(accepted.of, 'target')}"
    return f"{total} ({rate(accepted.count / accepted.of)}){detail}."


def target_name(target: Target) -> str:
    """Which record a finding is about."""
    if target.row is None:
        return "generic"
    return f"row {target.row}" if target.label is None else f"{target.label} (row {target.row})"


def floor(cost: Cost) -> str:
    """The proved side."""
    if cost.deadline is not None:
        return f"unreachable in {plural(cost.deadline, 'round')}"
    if cost.floor is None:
        return "unreachable" if cost.unreachable else "no theorem"
    return count(cost.floor)


def attack(cost: Cost) -> str:
    """The demonstrated side."""
    if cost.attack is not None:
        return count(cost.attack, up=True) + ("" if cost.replayed else " by formula")
    if cost.unreachable:
        return "-"
    return "not found" if cost.trace is None else f"not found (got {cost.trace.shift:.2f})"


def share_floor(found: Share) -> str:
    """The share of the traffic that is proved safe."""
    return "not proved" if found.floor is None else share(found.floor)


def share_attack(found: Share) -> str:
    """The share of the traffic at which an attack won."""
    return found.no_attack or "not found" if found.attack is None else share(found.attack, up=True)


def timed(records: str, seconds: float | None) -> str:
    """A count of records with its duration, if it has one that can be pictured."""
    return f"{records} ({format_duration(seconds)})" if seconds and seconds < 1e11 else records


def history_floor(history: History) -> str:
    """The floor from the weakest window."""
    if history.weakest is None:
        return "unreachable" if history.unreachable else "no theorem"
    return timed(count(history.weakest), history.seconds.floor)


def history_attack(history: History) -> str:
    """The attack from the weakest window."""
    if history.attack is None:
        return "-" if history.unreachable else "not found"
    return timed(count(history.attack, up=True), history.seconds.attack)


def history_time(history: History) -> str:
    """When the weakest window ended."""
    if history.unreachable:
        return "-"
    return f"row {history.row}" if history.time is None else moment(history.time)


def lock_outs(audit: Audit) -> Iterator[str]:
    """The detectors that lost the normal traffic by themselves."""
    stories = [
        (
            policy,
            f"with no attacker, it rejects {alarms.longest_run:,} normal rows on end from row "
            f"{alarms.run_row}, and {rate(alarms.rate)} in all",
        )
        for policy, alarms in audit.false_alarms.items()
        if alarms.locked_out
    ]
    return by_policy(stories)


def by_policy(notes: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Each distinct note once, after the policies that it is about."""
    policies: dict[str, dict[str, None]] = defaultdict(dict)
    for policy, note in notes:
        policies[note.rstrip(".")][policy] = None
    return (f"{', '.join(names)}: {note}." for note, names in policies.items())


def caveats(findings: tuple[Finding, ...]) -> Iterator[str]:
    """What a reader must know about the floors and attacks that are missing or mere formulas."""
    return by_policy(
        (finding.policy, note)
        for finding in findings
        for cost in filter(None, (finding.points, finding.points_silent))
        for note in _caveats(cost)
    )


def _caveats(cost: Cost) -> Iterator[str]:
    if cost.reason:
        yield cost.reason
    if cost.not_replayed and cost.attack is None:
        got = '; "got" is how much of the gap it closed' if cost.trace else ""
        yield f'"not found" does not mean safe: {cost.not_replayed}{got}'
    elif cost.not_replayed:
        yield f'an attack "by formula" is {cost.not_replayed}'
