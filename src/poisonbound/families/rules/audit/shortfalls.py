"""Why a finding fails the gate, and what to do about it."""

from collections.abc import Collection

from poisonbound.families.rules.audit.faults import why_nan
from poisonbound.families.rules.audit.results import Finding
from poisonbound.families.rules.audit.series import Series
from poisonbound.families.rules.audit.settings import Settings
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
    single = finding.lead.single
    is_loose = single is None or single >= series.gated_lead(settings)
    return f"The {claim}" + is_loose * (
        " No start was found to be that weak, but the proof for every start reached its limit. Ask "
        "for less, run `rules harden`, or give ‹starts› to judge only some starts."
    )


def _cause(fault: Fault, series: Series, settings: Settings) -> str:
    if fault is Fault.NAN:
        return (
            f"A sample can be NaN, as {why_nan(series, settings)}. An alert cannot fire while its "
            "baseline is NaN."
        )
    if fault is Fault.GAP:
        return "Scrapes fail under load, which can thin out or empty a baseline with no alert."
    return "A restart can hide part of a counter's increase."
