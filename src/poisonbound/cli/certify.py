"""``poisonbound certify``."""

from pathlib import Path
from typing import TYPE_CHECKING

from poisonbound.cli.arguments import Files, Names, Records, Signed, given_targets
from poisonbound.cli.output import show, show_json
from poisonbound.cli.progress import showing_progress
from poisonbound.cli.reading import ReadingOptions, read_target_table
from poisonbound.core.limits import MAX_ROUNDS
from poisonbound.core.numbers import whole

if TYPE_CHECKING:
    import polars as pl

    from poisonbound.features.encoding import Encoding


def certify(
    model: Path,
    /,
    *,
    targets: Files = (),
    target: Records = (),
    ignore: Names = (),
    rounds: Signed = None,
    json: bool = False,
    reading: ReadingOptions = ReadingOptions(),
) -> None:
    """Tell what is proved about a saved model as it stands. The model is not changed.

    Parameters
    ----------
    model
        A file that fit wrote. A watch may be running on it.
    targets
        A table of records to get accepted. Repeatable.
    target
        One such record: its feature values in order, joined by commas. Repeatable.
    ignore
        A column of --targets to leave out. Repeatable.
    rounds
        At most this many retrainings, with any batch in each. Default: one for each record.
    json
        Print one JSON document.
    """
    from poisonbound.monitor.model_file import load
    from poisonbound.monitor.status import nearest_findings, status_of
    from poisonbound.report.model_status import certificate_document, certificate_lines

    deadline = None if rounds is None else whole(rounds, "--rounds", most=MAX_ROUNDS)
    detector = load(model)
    records = _targets(detector.fitted.encoding, target, targets, ignore, reading)
    vectors = detector.fitted.encoding.encode(records)
    fitted = detector.fitted.knowing(vectors, records.to_dict(as_series=False))
    with showing_progress() as progress:
        progress("Attacking the model")
        status = status_of(detector, vectors)
        findings = nearest_findings(fitted, vectors, deadline)
    if json:
        show_json(certificate_document(status, findings))
    else:
        show(certificate_lines(status, findings))


def _targets(
    encoding: "Encoding",
    target: Records,
    paths: Files,
    ignore: Names,
    reading: ReadingOptions,
) -> "pl.DataFrame":
    import polars as pl

    from poisonbound.files.file_errors import naming
    from poisonbound.files.model_columns import ModelColumns

    if given := given_targets(target, paths):
        return encoding.records(given)
    roles, tables = encoding.roles, []
    for path in paths:
        table = read_target_table(
            path, reading, text=(*roles.as_written, *ignore), numbers=roles.as_numbers
        )
        with naming(path):
            tables.append(
                encoding.records(table[:, ModelColumns(encoding, ignore).places(table.columns)])
            )
    return pl.concat(tables or [pl.DataFrame(schema=dict.fromkeys(encoding.names, pl.String))])
