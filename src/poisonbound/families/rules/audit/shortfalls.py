"""Why a finding fails the gate, and what to do about it."""

import math
from collections.abc import Collection

from poisonbound.families.rules.audit.faults import why_nan
from poisonbound.families.rules.audit.results import Finding
from poisonbound.families.rules.audit.series import ANY, Series
from poisonbound.families.rules.audit.settings import Settings
from poisonbound.families.rules.bounds.intervals.holes import Holes
from poisonbound.families.rules.question import Fault
from poisonbound.features.durations import format_duration

FAULT_NAMES = {Fault.NAN: "NaN", Fault.GAP: "gaps", Fault.RESET: "counter resets"}


def named(faults: Collection[Fault], word: str = "or") -> str:
    """Some faults in words.

    >>> named(list(Fault)), named([Fault.GAP])
    ('NaN, gaps or counter resets', 'gaps')
    """
    *first, last = (name for fault, name in FAULT_NAMES.items() if fault in faults)
    return f"{', '.join(first)} {word} {last}" if first else last


def shortfall(series: Series, finding: Finding, settings: Settings) -> str:
    """For a finding whose floor is below the gate's."""
    assert finding.gated_floor is not None
    assert settings.min_lead is not None
    proved = format_duration(finding.gated_floor * series.interval / 1000)
    claim = (
        f"proved lead of {series.title} to {finding.target:g} is {proved}, and ‹min_lead› asks for "
        f"{format_duration(settings.min_lead / 1000)}."
    )
    if finding.shortcut:
        faults = finding.shortcut.faults
        causes = " ".join(_cause(fault, series, settings) for fault in faults)
        options = " and ".join(f"‹rule_out={fault}›" for fault in faults)
        return (
            f"With {named(faults)}, the {claim} {causes} `rules harden` adds an alert that "
            f"withstands this. If no attacker can cause it, give {options}."
        )
    return f"The {claim}{_why_loose(finding, series.gated_lead(settings))}"


def _why_loose(finding: Finding, needed: int) -> str:
    """Why the rules may be stronger than the floor, if something shows that they may."""
    lead = finding.lead
    if lead.single is None or lead.single >= needed:
        return (
            " No start was found to be that weak, but the proof for every start reached its limit. "
            "Ask for less, run `rules harden`, or give ‹starts› to judge only some starts."
        )
    is_beaten = lead.attack is not None and lead.attack < needed
    if math.isinf(finding.high - finding.low) and not (is_beaten or lead.blocked):
        return (
            " That is for values of any size, and no attack that fast was found. Give both ends of "
            "‹valid›, with which more may be proved, or run `rules harden`."
        )
    return ""


def _cause(fault: Fault, series: Series, settings: Settings) -> str:
    if fault is Fault.NAN:
        return (
            f"A sample can be NaN, as {why_nan(series, settings)}. A mean or a rate that holds one "
            "can be NaN too, and then fires no alert."
        )
    if fault is Fault.GAP:
        has_holes = Holes(series.question(settings, settings.targets[0], ANY), series.node).places
        return (
            "Scrapes fail under load, which can leave an alert with no baseline, or a thin one."
            + " So can the gaps that the history already has." * bool(has_holes)
        )
    return "A restart can hide part of a counter's increase."
