"""A saved reply to a Prometheus range query (``/api/v1/query_range``), or promtool's JSON."""

import json
import re
from dataclasses import dataclass
from typing import Any

import polars as pl

from poisonbound.core.errors import InputError
from poisonbound.files.cells import Cells, check_size

_SCHEMA = pl.Schema({"series": pl.String, "timestamp": pl.Float64, "value": pl.String})
_PROMTOOL = re.compile(rb'\s*\[\s*\{\s*"metric"\s*:\s*\{')


@dataclass(frozen=True, eq=False)
class Reply(Cells):
    """A reply's samples. `partial` is true if the server said that some may be missing."""

    partial: bool = False


def may_be_reply(data: bytes) -> bool:
    """Whether these bytes hold a key that every reply has one of, or begin as promtool's do."""
    return b'"resultType"' in data or b'"errorType"' in data or bool(_PROMTOOL.match(data))


def read_prometheus(data: bytes) -> Cells | None:
    """One row a sample, or None if this JSON is no reply of Prometheus."""
    if not may_be_reply(data):
        return None
    try:
        reply = _whole_reply(json.loads(data))
    except (ValueError, RecursionError):
        return None
    if not isinstance(reply, dict):
        return None
    if reply.get("status") == "error":
        cause = f"{reply.get('errorType')}: {reply.get('error')}"
        raise InputError(f"it is an error reply of Prometheus ({cause}); run the query again")
    try:
        if reply.get("status") != "success":
            return None
        notes, partial = remarks_of(reply)
        frame = _samples(reply["data"])
    except InputError as error:
        raise InputError(". ".join([error.message, *notes])) from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"it is a damaged reply of Prometheus ({error!r})") from None
    return Reply(
        frame, native={"value"}, by="series", time="timestamp", notes=notes, partial=partial
    )


def _whole_reply(saved: Any) -> Any:
    """Put back the envelope around a bare result, which is all that promtool prints."""
    if isinstance(saved, list) and saved and all(isinstance(each, dict) for each in saved):
        if isinstance(saved[0].get("value"), list):
            saved = {"resultType": "vector", "result": saved}
        elif any(isinstance(saved[0].get(key), list) for key in ("values", "histograms")):
            saved = {"resultType": "matrix", "result": saved}
    if isinstance(saved, dict) and saved.keys() >= {"resultType", "result"}:
        return {"status": "success", "data": saved}
    return saved


def remarks_of(reply: dict[str, Any]) -> tuple[tuple[str, ...], bool]:
    """The reply's remarks as notes, and whether any of them may mean that samples are missing."""
    warnings = [str(warning) for warning in reply.get("warnings") or ()]
    if reply.get("isPartial"):  # VictoriaMetrics says so with this key alone.
        warnings.append("the response is partial")
    notes = [f"Prometheus warned: {warning}" for warning in warnings]
    notes += [f"Prometheus noted: {info}" for info in reply.get("infos") or ()]
    # Prometheus 2 lists its hints about a query among the warnings.
    return tuple(notes), any(not warning.startswith("PromQL info:") for warning in warnings)


def _samples(data: dict[str, Any]) -> pl.DataFrame:
    if data["resultType"] != "matrix":
        raise InputError(
            f"it holds a Prometheus {data['resultType']}, and no series of samples; "
            "save the reply of /api/v1/query_range, or of promtool query range -o json"
        )
    result = data["result"] or []
    if any(series.get("histograms") for series in result):
        raise InputError("it holds native histograms; query numbers, as histogram_quantile gives")
    samples = sum(len(series.get("values", ())) for series in result)
    if not samples:
        raise InputError("the Prometheus query matched no samples; check its labels and time range")
    check_size(samples, len(_SCHEMA))
    return pl.concat(_series(series["metric"], series.get("values", [])) for series in result)


def _series(metric: dict[str, str], values: list[list[Any]]) -> pl.DataFrame:
    labels = sorted((key, value) for key, value in metric.items() if key != "__name__")
    selector = ",".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in labels)
    name = metric.get("__name__", "")
    columns = {
        "series": [f"{name}{{{selector}}}" if selector or not name else name] * len(values),
        "timestamp": [float(time) for time, _ in values],
        "value": [str(value) for _, value in values],
    }
    return pl.DataFrame(columns, schema=_SCHEMA)
