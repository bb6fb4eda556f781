"""An audit as one HTML file that needs no network."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from poisonbound.core.option_names import as_flags
from poisonbound.core.results import Audit
from poisonbound.report import phrases
from poisonbound.report.charts import audit_charts
from poisonbound.report.tables import all_tables
from poisonbound.report.text import printable
from poisonbound.report.verdict import fixes, verdict_of


def audit_page(audit: Audit) -> str:
    """The verdict and the advice first; then the detector, the charts and the tables."""
    return templates().get_template("audit.html").render(source=audit.source, **audit_parts(audit))


def audit_parts(audit: Audit) -> dict[str, object]:
    """What the template of one audit shows."""
    return {
        "verdict": verdict_of(audit),
        "failures": audit.gate.failures if audit.gate else (),
        "fixes": list(fixes(audit)),
        "descriptions": audit.descriptions,
        "charts": list(audit_charts(audit)),
        "tables": list(all_tables(audit)),
        "data": [phrases.data_read(audit.input, in_full=True), *audit.input.notes],
        "assumptions": phrases.assumptions(audit),
    }


def templates() -> Environment:
    """Templates that escape every value, and spell out its control characters."""
    return Environment(
        loader=PackageLoader("poisonbound.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        finalize=lambda value: value if hasattr(value, "__html__") else as_flags(printable(value)),
    )
