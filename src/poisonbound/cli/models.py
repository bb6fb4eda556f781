"""``poisonbound fit``, ``watch``, ``certify`` and ``reanchor``."""

from typing import Any

from poisonbound.cli.command import JSON, command, plain_command, working
from poisonbound.cli.output import show_result, warn
from poisonbound.cli.stopping import Stopping
from poisonbound.cli.targets import TargetOptions
from poisonbound.core.errors import InputError
from poisonbound.core.options import option, options_of, switch
from poisonbound.monitor import api

fit = plain_command(
    api.fit,
    """Fit a hardened detector on vetted traffic, and state its limits.

    ```
    poisonbound fit vetted.csv --out model.npz
    poisonbound fit cpu.csv --kind metric --time time --out cpu.npz
    poisonbound fit hosts.csv --kind metric --time time --by host --out hosts.npz
    ```

    A metric detector has nothing to tune. Without --drift-budget, a sphere gets one and a half
    times the drift in the file, and at least 0.1.
    """,
    common="out kind time by drift_budget window false_alarms label ignore json",
    required="out",
)

reanchor = plain_command(
    api.reanchor,
    """Fit a saved model afresh on vetted rows, after the traffic has really changed.

    ```
    poisonbound reanchor model.npz last_week.csv
    poisonbound reanchor model.npz last_week.csv --drift-budget 0.5
    ```

    The model keeps its columns, its options and its drift budget. It also keeps its label and time
    columns, if the file has them. In a model that was fitted with --by, the groups in the file are
    fitted afresh or added, and the others stay as they are.
    """,
    common="drift_budget window time time_format json",
)


@command(api.certify, common="target targets json")
def certify(
    *, targets: TargetOptions = options_of(TargetOptions), json: bool = switch(JSON), **options: Any
) -> None:
    """Tell what is proved about a saved model as it stands. A watch may be running on it.

    ```
    poisonbound certify model.npz
    poisonbound certify model.npz --target 95,0.2
    poisonbound certify model.npz --targets attacks.csv --json
    ```
    """
    with working() as progress:
        status = api.certify(**options, targets=targets.given(), progress=progress)
    show_result(status, json=json)


@command(api.watch)
def watch(
    file: str = option("FILE", "A table in any format, or - for standard input.", default="-"),
    **options: Any,
) -> None:
    """Answer each record with one JSON line as it arrives, learn it, and keep the model saved.

    ```
    poisonbound watch model.npz today.csv > answers.jsonl
    tail -f events.jsonl | poisonbound watch model.npz --listen 9464
    ```

    Notices are in those lines, and go to standard error too.
    """
    with Stopping() as stopping, api.watch(**options) as watcher:
        from poisonbound.report.watching import notice_line, record_lines

        if watcher.address:
            warn(f"Serving metrics at http://{watcher.address}/metrics")
        try:
            for answers in watcher.read(None if file == "-" else file, lambda: stopping.asked):
                stopping.write(record_lines(answers))
                for notice in answers.notices:
                    warn(f"row {notice_line(notice)}")
        except OSError as error:
            raise InputError(f"cannot write the answers: {error.strerror or error}") from None
