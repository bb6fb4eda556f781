"""A detector named on the command line."""

import ast
import re
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from inspect import isfunction, ismethod, signature
from operator import attrgetter
from typing import Any

from poisonbound.core.alarm_rate import DEFAULT_FALSE_ALARMS
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_CELL_LENGTH

WORD = re.compile(r"[A-Za-z][\w-]*")


def load_detector(location: str, arguments: Sequence[str] = ()) -> Any:
    """Import ``MODULE:NAME``. A class is called with the ``NAME=VALUE`` arguments.

    If it takes a contamination and none is given, it gets the audit's default false alarms.

    >>> load_detector("sklearn.svm:OneClassSVM", ["nu=0.1", "kernel=linear"])
    OneClassSVM(kernel='linear', nu=0.1)
    """
    keywords = dict(map(read_argument, arguments))
    found = _imported(location)
    refuse_non_detector(found, location)
    if not isinstance(found, type):
        if keywords:
            raise InputError(f"{location} is an object already, so it takes no ‹detector_arg›")
        return found
    try:
        if "contamination" in signature(found).parameters:
            keywords.setdefault("contamination", DEFAULT_FALSE_ALARMS)
        return found(**keywords)
    except Exception as error:
        raise InputError(f"cannot build {location}: {error}; see ‹detector_arg›") from error


def read_argument(argument: str) -> tuple[str, object]:
    """Read ``NAME=VALUE``: a Python literal, true or false, or a bare word, which is text.

    >>> read_argument("limits={'cpu': (0, 100)}"), read_argument("bootstrap=false")
    (('limits', {'cpu': (0, 100)}), ('bootstrap', False))
    """
    if len(argument) > MAX_CELL_LENGTH:
        raise InputError(f"‹detector_arg› is past the limit of {MAX_CELL_LENGTH:,} characters")
    name, equals, value = (part.strip() for part in argument.partition("="))
    if not (equals and name.isidentifier()):
        raise InputError(f"‹detector_arg› must be NAME=VALUE, not {argument!r}")
    if value.lower() in ("true", "false"):
        return name, value.lower() == "true"
    if WORD.fullmatch(value) and value != "None":
        return name, value
    try:
        return name, ast.literal_eval(value)
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        raise InputError(
            f"‹detector_arg› {name} must be a literal, such as 30, 0.01, auto or [1, 2], and not "
            f"{value!r}; build anything else in a module, and give ‹detector› MODULE:OBJECT"
        ) from None


def require_detector(detector: Any) -> None:
    """Refuse all but a detector that is ready to be trained."""
    if isinstance(detector, type):
        raise InputError(f"give a detector, such as {detector.__name__}(), and not its class")
    refuse_non_detector(detector, type(detector).__name__)


def refuse_non_detector(found: Any, name: str) -> None:
    """Refuse what follows no library's convention, before any of it is called."""
    streams = hasattr(found, "learn_one") and hasattr(found, "score_one")
    is_function = isfunction(found) or ismethod(found) or isinstance(found, partial)
    # LocalOutlierFactor hides these methods of its class until novelty is set.
    methods = {*dir(found), *dir(type(found))}
    scores = methods & {"decision_function", "score_samples", "kneighbors"}
    if not (streams or is_function or (hasattr(found, "fit") and scores)):
        raise InputError(
            f"{name} is no detector: it needs fit with decision_function, score_samples or "
            "kneighbors (scikit-learn, PyOD), or learn_one with score_one (River); or give a "
            "function score(training_rows, rows)"
        )


def _imported(location: str) -> Any:
    module, _, name = location.partition(":")
    if not all(part.isidentifier() for part in (*module.split("."), *name.split("."))):
        raise InputError(
            "‹detector› must be MODULE:CLASS, such as sklearn.ensemble:IsolationForest, "
            f"not {location!r}"
        )
    try:
        return attrgetter(name)(import_module(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import {location}: {type(error).__name__}: {error}") from error
