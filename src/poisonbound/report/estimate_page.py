"""Estimates as one HTML file: naive beside corrected, and how they move with the injected share."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from poisonbound.blind.answers import Answer
from poisonbound.report import estimate_phrases as phrases, surveys
from poisonbound.report.drawing import Chart, chart
from poisonbound.report.estimate_charts import Compared, draw_comparison, draw_course
from poisonbound.report.page import templates
from poisonbound.report.surveys import Parts

MOST_ROWS = 30
"""Of one chart that compares values."""
MOST_LINES = 7
"""Of one chart against the injected share."""
MOST_CHARTS = 8
"""Of each kind, for one column."""


def estimates_page(
    parts: Parts, by: str | None, warnings: Sequence[str], read_from: Sequence[Path]
) -> str:
    """The warnings first; then a table and charts for each column; then what was assumed."""
    answers, sections = [answer for _, answer in parts], []
    for own in surveys.by_column(parts):
        naive = [answer.what_if.ignoring() if answer.what_if else answer for _, answer in own]
        cells = [_cells(answer, other) for (_, answer), other in zip(own, naive, strict=True)]
        charts = [
            *islice(_comparisons(own, naive), MOST_CHARTS),
            *islice(_courses(own), MOST_CHARTS),
        ]
        sections.append((surveys.table(own, by, cells, surveys.differ(answers)), charts))
    page = templates().get_template("estimates.html")
    return page.render(
        source=read_from[0].name if read_from else "",
        heading="Estimates for the genuine records",
        warnings=[f"{line[0].upper()}{line[1:]}." for line in warnings],
        shares=list(phrases.shares(answers)),
        sections=sections,
        methods=[*surveys.methods(answers), phrases.key(answers[0])],
        assumptions=surveys.assumptions(answers),
    )


def _cells(answer: Answer, naive: Answer) -> list[dict[str, str]]:
    rows = []
    for row, value in zip(phrases.cells(answer), naive.estimates, strict=True):
        ends = phrases.value_cells(value, "ends", interval_first=False)["ends"]
        last = {key: row.pop(key) for key in ("+1%", "raw") if key in row}
        rows.append(row | ({} if naive is answer else {"naive interval": ends}) | last)
    return rows


def _has_one_scale(answer: Answer) -> bool:
    return not (answer.of and answer.of.quantity == "coefficient")


def _comparisons(parts: Parts, naive: Sequence[Answer]) -> Iterator[Chart]:
    """Shares and means go in one chart. Each coefficient has its own units, and its own chart."""
    charts: dict[str, list[Compared]] = {}
    for (group, answer), other in zip(parts, naive, strict=True):
        values = zip(phrases.names(answer), answer.estimates, other.estimates, strict=True)
        for name, value, ignored in values:
            is_named = _has_one_scale(answer) and len(answer.estimates) > 1
            label = ", ".join(x for x in (name * (is_named or not group), group) if x)
            subject = "" if _has_one_scale(answer) else f": {name}"
            charts.setdefault(subject, []).append(Compared(label, name, value, ignored))
    for subject, rows in charts.items():
        order = list(dict.fromkeys(row.name for row in rows))
        shown = sorted(rows, key=lambda row: order.index(row.name))[:MOST_ROWS]
        caption = f"Each value with its {phrases.interval_name(parts[0][1])}."
        caption += f" These are the first {MOST_ROWS} of {len(rows):,}." * (len(rows) > MOST_ROWS)
        draw = partial(draw_comparison, shown)
        yield chart(f"Naive and corrected{subject}", caption, draw, 0.7 + 0.32 * len(shown))


def _courses(parts: Parts) -> Iterator[Chart]:
    for group, answer in parts:
        if not (answer.share and answer.what_if):
            continue
        course, names = answer.what_if.around(answer.share.stated), phrases.names(answer)
        refuted = any(each.contradictions for each in course.values())
        places = sorted(range(len(names)), key=lambda place: -answer.estimates[place].estimate)
        largest = [sorted(places[:MOST_LINES])]
        for chosen in largest if _has_one_scale(answer) else [[x] for x in range(len(names))]:
            subject = [group, None if _has_one_scale(answer) else names[chosen[0]]]
            title = ", ".join(x for x in subject if x)
            caption = (
                f"The estimate and its {phrases.interval_name(answer)}, had the share been stated "
                f"as this.{' Crosses mark shares that the data contradict.' * refuted}"
            )
            yield chart(
                "How the answer moves with the injected share" + f": {title}" * bool(title),
                caption,
                partial(draw_course, course, {x: names[x] for x in chosen}, answer.share),
            )
