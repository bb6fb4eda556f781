"""``poisonbound audit``."""

from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from poisonbound.auditing import api
from poisonbound.cli.command import JSON, command, working
from poisonbound.cli.output import show_result, warn
from poisonbound.cli.targets import TargetOptions
from poisonbound.core.errors import InputError
from poisonbound.core.options import as_path, option, options_of, switch
from poisonbound.core.results import ExportFrom
from poisonbound.files.writing import refuse_overwrite, refuse_to_replace_model
from poisonbound.report.formatting import plural

DEMO_FILE = "river/datasets/shuttle.csv.gz"
DEMO_LABEL = "anomaly"


@command(
    api.audit,
    common="target targets label time by policy window sigmas min_points report details json demo",
)
def audit(
    file: Path | None = option("FILE", "A table of traffic, such as a CSV file.", as_path),
    *,
    demo: bool = switch("Audit the Shuttle sensor data that ships with River."),
    targets: TargetOptions = options_of(TargetOptions),
    json: bool = switch(JSON),
    details: bool = switch("Print every finding, the traffic share and all assumptions."),
    report: Path | None = option("FILE.html", "Write a report with charts.", as_path),
    export_attack: Path | None = option("FILE.csv", "Write the replayed attacks.", as_path),
    export_from: ExportFrom | None = option(
        "STATE",
        "Where those start: weakest, the state that the verdict is about (the default), or "
        "last-window.",
        ExportFrom.named,
    ),
    **options: Any,
) -> int:
    """Tell how much poison gets a bad record past a detector that retrains on this traffic.

    ```
    poisonbound audit --demo
    poisonbound audit traffic.csv --label verdict --report audit.html
    poisonbound audit cpu.csv --time time --window 1d --sigmas 3 --target 95
    poisonbound audit fleet.csv --by host --targets attacks.csv --min-points 1000
    ```

    Where --learns or --radius-rule is left out, the findings assume accepted and fixed, and a
    gate must also hold for the other choices.
    """
    if demo == (file is not None):
        raise InputError("give a FILE of traffic or --demo" + (", not both" if demo else ""))
    if export_from and not export_attack:
        raise InputError("‹export_from› needs ‹export_attack›")
    path = file or Path(str(distribution("river").locate_file(DEMO_FILE)))
    if demo:
        options.setdefault("label", DEMO_LABEL)
    refuse_overwrite([export_attack, report], [path, *targets.targets])
    refuse_to_replace_model([export_attack, report])
    with working() as progress:
        found = api.audit(path, targets.given(), **options, progress=progress)
        if export_attack:
            progress("Writing the attacks")
            found.export_attack(export_attack, export_from=export_from or ExportFrom.WEAKEST)
        if report:
            progress("Drawing the report")
            found.to_html(report)
    show_result(found.details() if details else found, json=json)
    if json and (errors := getattr(found, "errors", None)):
        warn(f"{plural(len(errors), 'group')} could not be audited; see each one's error")
    return int(found.gate is not None and not found.gate.passed)
