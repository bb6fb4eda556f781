"""``rules.harden``: from rules and a history to a rule file that passes the gate."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from poisonbound.auditing.workers import Workers
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import proportion
from poisonbound.core.options import as_given, as_path, callback, option, options_of, with_options
from poisonbound.families.rules.audit.layout import Layout
from poisonbound.families.rules.audit.settings import Settings
from poisonbound.families.rules.reading.sources import Sources
from poisonbound.families.rules.server.options import ServerOptions
from poisonbound.files.reading import Reading
from poisonbound.rules.given import DATA, RULES, RuleOptions

if TYPE_CHECKING:
    from poisonbound.rules.hardened import HardenedRules


@with_options
def harden(
    rules: Sources | None = option(None, RULES, as_given),
    *,
    data: Any = option(None, DATA, as_given),
    out: Path | None = option(
        None, "Write the hardened file here, or into this folder if it is one.", as_path
    ),
    margin: float = option(
        "SHARE",
        "Also stop an attack that falls this share of the way short of the target.",
        partial(proportion, or_zero=True),
        default=0.2,
    ),
    given: RuleOptions = options_of(RuleOptions),
    settings: Settings = options_of(Settings),
    alert: Sequence[str] = option("NAME", "Harden only this alert.", repeatable=True),
    layout: Layout = options_of(Layout),
    server: ServerOptions = options_of(ServerOptions),
    workers: Workers = options_of(Workers),
    reading: Reading = options_of(Reading),
    progress: Callable[[str], None] | None = callback("Called with each stage of the work."),
) -> "HardenedRules":
    """Add alerts to a rule file until an audit proves that every attack takes `min_lead`.

    >>> import polars as pl
    >>> cpu = pl.DataFrame({"time": range(0, 7200, 60), "cpu": 20.0})
    >>> found = harden(expr="cpu > 2 * cpu offset 1h", data=cpu, target=60, min_lead="1w")
    >>> found.passed, [alert.expr for alert in found.added]
    (True, ['cpu > 51'])
    """
    from poisonbound.rules.hardened import refuse_outputs
    from poisonbound.rules.inputs import read_inputs
    from poisonbound.rules.remedying import Workshop

    if settings.min_lead is None:
        raise InputError("say what to prove, as with ‹signal_target=60› and ‹min_lead=12h›")
    read = read_inputs(rules, data, given, server, alert, layout, reading, progress)
    if out is not None and not out.is_dir():
        refuse_outputs([out], read.read_from)
    workshop = Workshop(read, alert, layout.absent, workers, progress or (lambda _: None))
    found = workshop.harden(settings, margin, is_fetched=not rules and given.expr is None)
    return found.write(out) if out is not None and found.passed else found
