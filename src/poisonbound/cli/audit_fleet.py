"""``poisonbound audit --by``: running a fleet, and writing its answers."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

from poisonbound.auditing.fleet import fleet_attack_frames, run_fleet
from poisonbound.auditing.workers import Workers, one_thread
from poisonbound.cli.audit_options import OutputOptions
from poisonbound.cli.output import show_result, warn
from poisonbound.cli.progress import showing_progress
from poisonbound.cli.reading import Source
from poisonbound.families.protocol import Options
from poisonbound.families.request import Request
from poisonbound.files.writing import write_csv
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
        fleet = replace(run_fleet(parts, options, request, workers, progress), source=path.name)
        with one_thread(), redirect_stdout(sys.stderr):
            if output.export_attack:
                progress("Writing the attacks")
                write_csv(output.export_attack, fleet_attack_frames(fleet))
            if output.report:
                progress("Drawing the report")
                fleet.to_html(output.report)
    show_result(fleet.details() if output.details else fleet, json=output.json)
    if output.json and fleet.errors:
        warn(f"{plural(len(fleet.errors), 'group')} could not be audited; see each one's error")
    return int(fleet.gate is not None and not fleet.gate.passed)
