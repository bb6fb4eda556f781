"""The audit's findings in plain words, for the terminal and the page alike."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from poisonbound.core.findings import Cost, Finding, History, Share, Target
from poisonbound.core.results import Audit, Input
from poisonbound.features.durations import format_duration
from poisonbound.report.formatting import count, figure, moment, plural, rate, share

NAMES_SHOWN = 6
LONGEST_NAME = 32
MERE_FLAGS = ("1", "1.0", "-1", "true", "yes")
KINDS = {"number": "Numeric columns", "category": "Categorical columns", "text": "Text columns"}


def data_read(read: Input, *, in_full: bool = False) -> str:
    """The rows, and each column's kind."""
    skipped = f", {read.skipped_rows:,} skipped" if read.skipped_rows else ""
    pace = f", one every {format_duration(read.interval)}" if read.interval else ""
    by_kind = defaultdict(list)
    for name, kind in read.columns.items():
        by_kind[KINDS.get(kind, kind.capitalize())].append(name)
    most = len(read.columns) if in_full else NAMES_SHOWN
    kinds = " ".join(f"{kind}: {folded(names, most)}." for kind, names in by_kind.items())
    return (
        f"{plural(read.rows, 'row')}{pace}: {read.normal_rows:,} normal{skipped}; "
        f"{plural(read.target_rows, 'target')}. {kinds}"
    )


def folded(names: Sequence[str], most: int) -> str:
    """A list that is cut short if it is long.

    >>> folded("abcde", 2)
    'a, b and 3 more'
    """
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def already_accepted(audit: Audit) -> str:
    """How many targets need no poison."""
    accepted = audit.already_accepted
    labels = sorted(accepted.by_label.items(), key=lambda entry: -entry[1].count)
    parts = [f"{label} {tally.count:,} of {tally.of:,}" for label, tally in labels if tally.count]
    most = len(parts) if audit.in_full else NAMES_SHOWN
    detail = f": {folded(parts, most)}" if parts and len(labels) > 1 else ""
    total = f"{accepted.count:,} of {plural(accepted.of, 'target')}"
    return f"{total} ({rate(accepted.count / accepted.of)}){detail}."


def target_name(target: Target, columns: int = 2) -> str:
    """A target by its most unusual values, and by its label unless that only marks it as bad."""
    values = ", ".join(f"{shortened(name)} = {_value(x)}" for name, x in target.values[:columns])
    if not values:
        return "a made-up record" if target.row is None else f"target {target.row}"
    if len(target.values) > columns:
        values += ", ..."
    if target.label and target.label.lower() not in MERE_FLAGS:
        return f"{shortened(target.label)} ({values})"
    return f"({values})" if len(target.values) > 1 else values


def _value(value: object) -> str:
    return figure(value) if isinstance(value, float) else shortened(str(value))


def shortened(text: str) -> str:
    """Text that fits a table's cell."""
    return text if len(text) <= LONGEST_NAME else f"{text[: LONGEST_NAME - 3]}..."


def policy_name(finding: Finding) -> str:
    """The detector's way of retraining, with its meaning."""
    meaning = "hardened" if finding.compared else finding.policy_meaning
    return f"{finding.policy} ({meaning})" if meaning else finding.policy


def options(arguments: Sequence[str]) -> str:
    """Command-line arguments, marked so that Python shows them as keywords."""
    pairs = zip(arguments[::2], arguments[1::2], strict=True)
    return " ".join(f"‹{flag[2:].replace('-', '_')}={value}›" for flag, value in pairs)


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


def duration(seconds: float | None) -> str:
    """A duration, if there is one that can be pictured."""
    return format_duration(seconds) if seconds and seconds < 1e11 else ""


def timed(records: str, seconds: float | None) -> str:
    """A count of records with its duration."""
    return f"{records} ({duration(seconds)})" if duration(seconds) else records


def history_time(history: History) -> str:
    """When the weakest window ended."""
    if history.unreachable:
        return "-"
    return f"row {history.row}" if history.time is None else moment(history.time)


def lock_outs(audit: Audit) -> Iterator[str]:
    """The detectors that lost the normal traffic by themselves."""
    lost = {policy: alarms for policy, alarms in audit.false_alarms.items() if alarms.locked_out}
    if lost:
        policy, worst = max(lost.items(), key=lambda entry: entry[1].longest_run)
        others = ", ".join(name for name in lost if name != policy)
        yield (
            f"Lock-out: with no attacker, {policy} rejects {worst.longest_run:,} normal rows in a "
            f"row from row {worst.run_row}, and {rate(worst.rate)} in all."
            + f" Also locked out: {others}."
            * bool(others)
        )


def assumptions(audit: Audit) -> list[str]:
    """What the floors and attacks take for granted, each once."""
    claims = (each for x in audit.findings for each in (x.points, x.points_silent, x.share) if each)
    return list(dict.fromkeys(each for claim in claims for each in claim.assumptions))


def by_policy(notes: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Each distinct note once, after the policies that it is about."""
    policies: dict[str, dict[str, None]] = defaultdict(dict)
    for policy, note in notes:
        policies[note.rstrip(".")][policy] = None
    return (f"{', '.join(names)}: {note}." for note, names in policies.items())


def caveats(findings: Iterable[Finding]) -> Iterator[str]:
    """What a reader must know about the floors and attacks that are missing or mere formulas."""
    return by_policy(
        (finding.policy, note)
        for finding in findings
        for cost in filter(None, (finding.cost, finding.silent_cost))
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
