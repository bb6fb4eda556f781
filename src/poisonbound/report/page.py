"""An audit as one HTML file that needs no network."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from poisonbound.core.option_names import as_flags
from poisonbound.core.results import Audit
from poisonbound.report import phrases
from poisonbound.report.charts import audit_charts
from poisonbound.report.formatting import rate
from poisonbound.report.probing import detectors
from poisonbound.report.tables import audit_tables
from poisonbound.report.text import printable
from poisonbound.report.verdict import verdict_of


def audit_page(audit: Audit, source: str) -> str:
    """The verdict first; then the advice, the charts, the costs and the assumptions."""
    return templates().get_template("audit.html").render(source=source, **audit_parts(audit))


def audit_parts(audit: Audit) -> dict[str, object]:
    """What the template of one audit shows."""
    claims = [
        claim
        for finding in audit.findings
        for claim in (finding.points, finding.points_silent, finding.share)
        if claim
    ]
    return {
        "verdict": verdict_of(audit),
        "detectors": detectors(audit),
        "advice": [
            (" ".join(each.options), each.effect, rate(each.false_alarms)) for each in audit.advice
        ],
        "charts": list(
            audit_charts(audit, audit.made_from.chart_data(audit) if audit.made_from else None)
        ),
        "tables": list(audit_tables(audit)),
        "data": [phrases.data_read(audit.input), *audit.input.notes],
        "assumptions": list(dict.fromkeys(each for claim in claims for each in claim.assumptions)),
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
