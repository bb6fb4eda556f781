"""``poisonbound audit``."""

import csv
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from poisonbound.auditing.brief import Brief, Thresholds
from poisonbound.auditing.probe_brief import with_probe
from poisonbound.auditing.workers import Workers
from poisonbound.cli.audit_options import FleetOptions, GateOptions, OutputOptions, ThreatOptions
from poisonbound.cli.detector_options import DETECTOR, DetectorOptions, GuardOptions
from poisonbound.cli.output import show, show_json
from poisonbound.cli.probe_options import ProbeOptions
from poisonbound.cli.progress import showing_progress
from poisonbound.cli.reading import ColumnOptions, Input, ReadingOptions, read_input, read_targets
from poisonbound.files.writing import refuse_overwrite, replacing, write_csv
from poisonbound.terms.errors import InputError
from poisonbound.terms.threat import Threat

if TYPE_CHECKING:
    from poisonbound.auditing.pictures import Pictures
    from poisonbound.auditing.results import Audit

DEMO_FILE = "river/datasets/shuttle.csv.gz"
DEMO_LABEL = "anomaly"


def audit(
    file: Path | None = None,
    /,
    *,
    demo: bool = False,
    policy: Annotated[tuple[str, ...], Parameter(consume_multiple=False, group=DETECTOR)] = (),
    learns: Annotated[str, Parameter(group=DETECTOR)] = "accepted",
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
    policy
        grow, average-out, random-out, oldest-out or nearest-out. Repeatable. Default: all that the
        other options allow.
    learns
        What becomes of an alarming record: accepted drops it, clipped learns it as if on the
        edge, and all learns it as it is.
    """
    path = _source(file, demo)
    if demo and columns.label is None:
        columns = replace(columns, label=DEMO_LABEL)
    guards = guard_options.guards()
    brief = Brief.checked(
        lambda name, window: detector_options.design(name, window, learns, guards),
        policy,
        detector_options.window,
        Threat(None, rounds=threat.rounds, horizon=threat.horizon, risk=threat.risk),  # type: ignore[arg-type]
        Thresholds.checked(gate.min_points, gate.min_share, gate.max_false_alarms),
        output.quick,
    )
    with redirect_stdout(sys.stderr):  # A probed detector may print, here and as it runs.
        brief = with_probe(
            brief,
            policy,
            probe.loaded(),
            retrain_every=probe.retrain_every,
            arrivals=probe.probe_arrivals,
            false_alarms=detector_options.false_alarms,
        )
    refuse_overwrite([output.export_attack, output.report], [path, threat.targets])
    workers = Workers.checked(fleet.jobs, fleet.scheduler)
    source = read_input(path, reading, columns, fleet.by)
    targets = _targets(threat, reading, source)
    if source.roles.by is None:
        workers.refuse_without_groups()
        return _audit(path, source, targets, brief, output)
    from poisonbound.cli.audit_fleet import audit_fleet

    return audit_fleet(path, source, targets, brief, workers, output)


def _audit(path: Path, source: Input, targets: Any, brief: Brief, output: OutputOptions) -> int:
    from poisonbound.auditing.exporting import attack_frames
    from poisonbound.auditing.pictures import pictures_of
    from poisonbound.auditing.running import run_audit
    from poisonbound.features.traffic import split_traffic
    from poisonbound.report.document import audit_document
    from poisonbound.report.terminal import audit_lines

    traffic = split_traffic(source.table, source.roles, targets)
    with redirect_stdout(sys.stderr), showing_progress() as progress:
        found = run_audit(traffic, brief, progress)
        if output.export_attack:
            progress("Writing the attacks")
            write_csv(output.export_attack, attack_frames(found, traffic.encoding))
        if output.report:
            progress("Drawing the report")
            _write_report(output.report, found, pictures_of(found, traffic, brief), path.name)
    if output.json:
        show_json(audit_document(found))
    else:
        show(audit_lines(found))
    return int(found.gate is not None and not found.gate.passed)


def _write_report(path: Path, found: "Audit", pictures: "Pictures | None", source: str) -> None:
    from poisonbound.report.page import audit_page

    with replacing(path) as file:
        file.write(audit_page(found, pictures, source).encode())


def _source(file: Path | None, demo: bool) -> Path:
    if demo == (file is not None):
        raise InputError("give a FILE of traffic or --demo" + (", not both" if demo else ""))
    return file or Path(str(distribution("river").locate_file(DEMO_FILE)))


def _targets(threat: ThreatOptions, reading: ReadingOptions, source: Input) -> Any:
    if threat.target is not None and threat.targets is not None:
        raise InputError("give --target or --targets, not both")
    if threat.target is not None:
        return list(csv.reader([threat.target], skipinitialspace=True))
    return None if threat.targets is None else read_targets(threat.targets, reading, source)
