"""``poisonbound rules check``, ``rules audit`` and ``rules harden``."""

from pathlib import Path
from typing import Any

from cyclopts import App

from poisonbound import rules
from poisonbound.cli.command import JSON, command, working
from poisonbound.cli.output import show_result, warn
from poisonbound.cli.review import Review
from poisonbound.core.options import as_path, option, options_of, switch
from poisonbound.families.rules.reading.sources import rule_files
from poisonbound.files.writing import refuse_overwrite, refuse_to_replace_model

_RULES = "Prometheus rule files, PrometheusRule manifests, or folders of them."

app = App(
    name="rules",
    help="""Check, audit and harden Prometheus alert rules that compare a metric with its own past.

    ```
    poisonbound rules check alerts.yml
    poisonbound rules audit alerts.yml --data history.json --target 60
    poisonbound rules harden alerts.yml --data history.json --target 60 --min-lead 12h --out new.yml
    ```
    """,
)


@app.command
@command(rules.check)
def check(
    paths: tuple[Path, ...] = option("RULES", _RULES, as_path, repeatable=True),
    *,
    json: bool = switch(JSON),
    review: Review = options_of(Review),
    **options: Any,
) -> int:
    """Find alerts that cannot fire or are easily blinded, and tell what to export for an audit.

    ```
    poisonbound rules check alerts.yml
    poisonbound rules check rules/ --scrape-interval 15s --json
    ```

    It needs no data. The exit status is 1 if there is a problem.
    """
    review.refuse_json(json)
    found = rules.check(paths, **options)
    review.show(found, json=json)
    return int(bool(found.problems))


@app.command
@command(rules.audit, common="data prometheus target valid min_lead report json")
def audit(
    paths: tuple[Path, ...] = option("RULES", _RULES, as_path, repeatable=True),
    *,
    data: tuple[Path, ...] = option(
        "FILE", "A table with times, or a saved reply of Prometheus.", as_path, repeatable=True
    ),
    json: bool = switch(JSON),
    report: Path | None = option("FILE.html", "Write a report with charts.", as_path),
    export_attack: Path | None = option("FILE.csv", "Write the samples of each attack.", as_path),
    export_test: Path | None = option(
        "FILE.yml", "Write a promtool test of the attacks, and its rules beside it.", as_path
    ),
    review: Review = options_of(Review),
    **options: Any,
) -> int:
    """Tell how long an intruder needs to move a metric to a target with no alert firing.

    ```
    poisonbound rules audit alerts.yml --data cpu.json --target 60 --report audit.html
    poisonbound rules audit --prometheus http://localhost:9090 --target 60
    poisonbound rules audit rules/ --data fleet.json --target 3x --min-lead 6h --jobs 4
    poisonbound rules audit --expr 'cpu > 2 * cpu offset 1h' --for 5m --data cpu.csv
    ```

    `poisonbound rules check` tells which query to export as the data.
    """
    from poisonbound.families.rules.audit.exporting import require_testable
    from poisonbound.families.rules.promtool.writing import rules_path

    beside = rules_path(export_test) if export_test and export_test.name else None
    outputs = [report, export_attack, export_test, beside, review.sarif]
    review.refuse_json(json)
    refuse_overwrite(outputs, [*rule_files(paths), *data, *_login_files(options)])
    refuse_to_replace_model(outputs)
    with working() as progress:
        precheck = require_testable if export_test else None
        found = rules.audit(paths, data=data, **options, progress=progress, precheck=precheck)
        if export_attack:
            found.export_attack(export_attack)
        if report:
            progress("Drawing the report")
            found.to_html(report)
        if export_test:
            progress("Writing the test")
            for note in found.export_test(export_test):
                warn(f"note: {note}")
    review.show(found, json=json)
    return int(found.gate is not None and not found.gate.passed)


@app.command
@command(rules.harden, common="data prometheus target min_lead out valid export_test report json")
def harden(
    paths: tuple[Path, ...] = option("RULES", _RULES, as_path, repeatable=True),
    *,
    data: tuple[Path, ...] = option(
        "FILE", "A table with times, or a saved reply of Prometheus.", as_path, repeatable=True
    ),
    out: Path | None = option(
        "FILE.yml", "Write the hardened file, or all the files if this is a folder.", as_path
    ),
    json: bool = switch(JSON),
    report: Path | None = option("FILE.html", "Write a report.", as_path),
    export_test: Path | None = option(
        "FILE.yml",
        "Write a promtool test in which the new alerts fire on the old attacks.",
        as_path,
    ),
    **options: Any,
) -> int:
    """Add alerts to a rule file until an audit proves that every attack takes long enough.

    ```
    poisonbound rules harden alerts.yml --data cpu.json --target 60 --min-lead 12h --out new.yml
    poisonbound rules harden rules/ --data all.json --target 3x --target 0 --min-lead 1d --out new/
    ```

    Without --out it only shows the change. If no remedy is proved, it writes nothing, and the exit
    status is 1.
    """
    from poisonbound.families.rules.promtool.writing import rules_path
    from poisonbound.rules.hardened import refuse_outputs

    beside = rules_path(export_test) if export_test and export_test.name else None
    outputs = [None if out and out.is_dir() else out, report, export_test, beside]
    refuse_outputs(outputs, [*rule_files(paths), *data, *_login_files(options)])
    with working() as progress:
        found = rules.harden(paths, data=data, **options, progress=progress)
        if found.passed:
            if out:
                found.texts_for(out)  # It may refuse, and then no file must have been written.
            for note in found.export_test(export_test) if export_test else ():
                warn(f"note: {note}")
            found = found.write(out) if out else found
            if report:
                found.to_html(report)
    show_result(found, json=json)
    return int(not found.passed)


def _login_files(options: dict[str, Any]) -> list[str]:
    return [path for name, path in options.items() if name.endswith("_file")]
