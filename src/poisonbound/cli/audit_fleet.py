"""``poisonbound audit --by``: running a fleet, and writing its answers."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from poisonbound.auditing.fleet import Fleet, audit_group, fleet_attack_frames, run_fleet
from poisonbound.auditing.workers import Workers, one_thread
from poisonbound.cli.audit_options import OutputOptions
from poisonbound.cli.output import show, show_json, warn
from poisonbound.cli.progress import showing_progress
from poisonbound.cli.reading import Source
from poisonbound.core.shown import SCHEMA
from poisonbound.families.protocol import Options
from poisonbound.families.request import Request
from poisonbound.features.groups import Part
from poisonbound.files.writing import replacing, write_csv
from poisonbound.report.fleet import fleet_document, fleet_lines, fleet_page
from poisonbound.report.formatting import plural


def audit_fleet(
    path: Path,
    source: Source,
    targets: Any,
    options: Options,
    request: Request,
    workers: Workers,
    output: OutputOptions,
) -> int:
    """Audit each group of the file, and return the exit status."""
    parts = source.groups(targets)
    with showing_progress() as progress:
        fleet = run_fleet(parts, options, request, workers, progress)
        with one_thread(), redirect_stdout(sys.stderr):
            if output.export_attack:
                progress("Writing the attacks")
                write_csv(output.export_attack, fleet_attack_frames(fleet, parts, options, request))
            if output.report:
                progress("Drawing the report")
                with replacing(output.report) as file:
                    file.write(_page(fleet, parts, options, request, path.name).encode())
    if not output.json:
        show(fleet_lines(fleet))
    else:
        show_json(fleet_document(fleet, SCHEMA))
        if fleet.errors:
            warn(f"{plural(len(fleet.errors), 'group')} could not be audited; see each one's error")
    return int(fleet.gate is not None and not fleet.gate.passed)


def _page(fleet: Fleet, parts: list[Part], options: Options, request: Request, source: str) -> str:
    """A fleet keeps no attack's course, so the weakest group is audited again to be drawn."""
    traffic = next(part for part in parts if part.name == fleet.weakest).traffic()
    audit = audit_group(traffic, options, request)
    return fleet_page(fleet, audit, source)
