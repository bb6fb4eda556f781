"""The entry point: it picks a command, and turns every failure into an exit status."""

import sys
from collections.abc import Sequence
from importlib.metadata import version

from cyclopts import App, Parameter

from poisonbound.cli.failures import report_failure
from poisonbound.cli.output import prepare_streams
from poisonbound.cli.stopping import unwinding_on_signals

# A command's module is imported only when it runs, so that --help stays quick.
COMMANDS: dict[str, tuple[str, str]] = {
    "fit": ("fit:fit", "Fit a hardened detector, and state its limits."),
    "watch": ("watch:watch", "Answer each record of a file or pipe, and keep learning."),
    "certify": ("certify:certify", "Tell what is proved about a saved model as it stands."),
    "reanchor": ("fit:reanchor", "Move a saved model to vetted rows."),
    "bound": ("bound:bound", "The proved cost of poisoning a detector, without data."),
    "audit": (
        "audit:audit",
        "Tell how much poison beats a detector that retrains on your traffic.",
    ),
    "estimate": ("estimate:app", "Estimate a true value from data with injected records."),
    "limits": ("limits:limits", "The error that injected records force on every estimator."),
    "decoys": ("decoys:app", "Plan, mix and design decoys that protect privacy."),
}


def _application() -> App:
    app = App(
        name="poisonbound",
        help="How much poison gets a bad record past a detector that retrains itself?",
        version=lambda: version("poisonbound"),
        # The last of a repeated option wins, so that advice can be added to any command.
        default_parameter=Parameter(negative=(), allow_repeating=True),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for name, (location, summary) in COMMANDS.items():
        app.command(f"poisonbound.cli.{location}", name=name, help=summary)
    return app


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        return int(_application()(list(arguments), exit_on_error=False, print_error=False) or 0)
    except BaseException as error:  # Also a panic in Rust, or a probed detector's sys.exit(0).
        return report_failure(error)


def main() -> None:
    """Run the process's command line."""
    prepare_streams()
    with unwinding_on_signals():
        status = run(sys.argv[1:])
    sys.exit(status)
