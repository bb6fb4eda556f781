"""The entry point: it picks a command, and turns every failure into an exit status."""

import gc
import sys
from collections.abc import Sequence
from importlib.metadata import version

from cyclopts import App, Parameter

from poisonbound.cli.failures import report_failure
from poisonbound.cli.output import Warnings, prepare_streams
from poisonbound.cli.stopping import unwinding_on_signals
from poisonbound.core.log import LOGGER

# A command's module is imported only when it runs, so that --help stays quick.
COMMANDS: dict[str, tuple[str, str]] = {
    "rules": ("rules:app", "Check and audit Prometheus alert rules that learn from their past."),
    "audit": (
        "audit:audit",
        "Tell how much poison beats a detector that retrains on your traffic.",
    ),
    "bound": ("bound:bound", "Prove how many records it takes to poison a detector, without data."),
    "fit": ("models:fit", "Fit a hardened detector, and state its limits."),
    "watch": ("models:watch", "Answer each record of a file or pipe, and keep learning."),
    "certify": ("models:certify", "Tell what is proved about a saved model as it stands."),
    "reanchor": ("models:reanchor", "Fit a saved model afresh on vetted rows."),
    "estimate": ("blind:estimate", "Estimate a true value from data with injected records."),
    "limits": ("blind:limits", "The error that injected records force on every estimator."),
    "decoys": ("blind:decoys", "Plan, mix and design decoys that protect privacy."),
}


def _application(chosen: Sequence[str]) -> App:
    app = App(
        name="poisonbound",
        help="""How much poison gets a bad record past a detector that retrains itself?

        ```
        poisonbound audit --demo
        poisonbound audit --help
        ```
        """,
        version=lambda: version("poisonbound"),
        # The last of a repeated option wins, so that advice can be added to any command.
        default_parameter=Parameter(negative=(), allow_repeating=True),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for name, (location, summary) in COMMANDS.items():
        # A summary would take the place of the chosen command's own help.
        text = None if name in chosen else summary
        app.command(f"poisonbound.cli.{location}", name=name, help=text)
    return app


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    LOGGER.addHandler(warnings := Warnings())
    try:
        app = _application(arguments[:1])
        return int(app(list(arguments), exit_on_error=False, print_error=False) or 0)
    except BaseException as error:  # Also a panic in Rust, or a probed detector's sys.exit(0).
        return report_failure(error)
    finally:
        LOGGER.removeHandler(warnings)


def main() -> None:
    """Run the process's command line."""
    prepare_streams()
    with unwinding_on_signals():
        status = run(sys.argv[1:])
    gc.freeze()  # Python would otherwise spend up to a second collecting garbage as it exits.
    sys.exit(status)
