"""``poisonbound audit``."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from poisonbound.auditing.choosing import family_options
from poisonbound.auditing.workers import Workers
from poisonbound.cli.arguments import POLICIES, given_targets
from poisonbound.cli.audit_options import FleetOptions, GateOptions, OutputOptions, ThreatOptions
from poisonbound.cli.detector_options import DETECTOR, DetectorOptions, GuardOptions
from poisonbound.cli.output import show_result
from poisonbound.cli.probe_options import ProbeOptions
from poisonbound.cli.progress import showing_progress
from poisonbound.cli.reading import ColumnOptions, ReadingOptions, Source, read_input, read_targets
from poisonbound.core.errors import InputError
from poisonbound.families.protocol import Options
from poisonbound.families.request import Request
from poisonbound.families.sphere.family import Policies
from poisonbound.files.writing import (
    refuse_overwrite,
    refuse_to_replace_model,
    write_csv,
)

DEMO_FILE = "river/datasets/shuttle.csv.gz"
DEMO_LABEL = "anomaly"

_POLICY = Parameter(
    help=f"{POLICIES}. Repeatable. Default: all that the other options allow.",
    consume_multiple=False,
    group=DETECTOR,
)


def audit(
    file: Path | None = None,
    /,
    *,
    demo: bool = False,
    policy: Annotated[tuple[str, ...], _POLICY] = (),
    learns: Annotated[str | None, Parameter(group=DETECTOR)] = None,
    detector_options: DetectorOptions = DetectorOptions(),
    guard_options: GuardOptions = GuardOptions(),
    probe: ProbeOptions = ProbeOptions(),
    threat: ThreatOptions = ThreatOptions(),
    gate: GateOptions = GateOptions(),
    fleet: FleetOptions = FleetOptions(),
    output: OutputOptions = OutputOptions(),
    columns: ColumnOptions = ColumnOptions(),
    reading: ReadingOptions = ReadingOptions(),
) -> int:
    """Tell how much poison gets a bad record past a detector that retrains on this traffic.

    Parameters
    ----------
    file
        A table of traffic.
    demo
        Audit the Shuttle sensor data that ships with River.
    learns
        What becomes of an alarming record: accepted drops it, clipped learns it as if on the
        edge, and all learns it as it is. If left out, accepted is shown and a gate covers all.
    """
    path = _path(file, demo)
    if demo and columns.label is None:
        columns = replace(columns, label=DEMO_LABEL)
    spheres = Policies.checked(
        partial(detector_options.design, learns=learns, guards=guard_options.guards()),
        policy,
        detector_options.window,
    )
    request = Request(threat.threat(), gate.thresholds(), output.quick)
    with redirect_stdout(sys.stderr):  # A probed detector may print, here and as it runs.
        options = family_options(
            spheres,
            policy,
            request.threat,
            probe.loaded(),
            retrain_every=probe.retrain_every,
            arrivals=probe.probe_arrivals,
            false_alarms=detector_options.false_alarms,
        )
    refuse_overwrite([output.export_attack, output.report], [path, *threat.targets])
    refuse_to_replace_model([output.export_attack, output.report])
    workers = Workers.checked(fleet.jobs, fleet.scheduler)
    source = read_input(path, reading, columns, fleet.by)
    targets = _targets(threat, reading, source)
    if source.roles.by is None:
        workers.refuse_without_groups()
        return _audit(path, source, targets, options, request, output)
    from poisonbound.cli.audit_fleet import audit_fleet

    return audit_fleet(path, source, targets, options, request, workers, output)


def _audit(
    path: Path,
    source: Source,
    targets: Any,
    options: Options,
    request: Request,
    output: OutputOptions,
) -> int:
    from poisonbound.auditing.exporting import attack_frames
    from poisonbound.auditing.run import run_audit

    traffic = source.traffic(targets)
    with redirect_stdout(sys.stderr), showing_progress() as progress:
        found = replace(run_audit(traffic, options, request, progress), source=path.name)
        if output.export_attack:
            progress("Writing the attacks")
            write_csv(output.export_attack, attack_frames(found, traffic.encoding))
        if output.report:
            progress("Drawing the report")
            found.to_html(output.report)
    show_result(found.details() if output.details else found, json=output.json)
    return int(found.gate is not None and not found.gate.passed)


def _path(file: Path | None, demo: bool) -> Path:
    if demo == (file is not None):
        raise InputError("give a FILE of traffic or --demo" + (", not both" if demo else ""))
    return file or Path(str(distribution("river").locate_file(DEMO_FILE)))


def _targets(threat: ThreatOptions, reading: ReadingOptions, source: Source) -> Any:
    import polars as pl

    given = given_targets(threat.target, threat.targets)
    tables = [read_targets(path, reading, source) for path in threat.targets]
    return pl.concat(tables, how="diagonal_relaxed") if tables else given
