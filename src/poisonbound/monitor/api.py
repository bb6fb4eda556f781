"""Fitting, watching, certifying and reanchoring a detector, from Python and the command line."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from poisonbound.auditing.api import PROGRESS, TARGETS
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_WINDOW
from poisonbound.core.numbers import positive, whole
from poisonbound.core.options import (
    REQUIRED,
    as_given,
    as_path,
    callback,
    option,
    options_of,
    with_options,
)
from poisonbound.core.threat import Threat
from poisonbound.families.request import Progress
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.options import DetectorOptions
from poisonbound.features.roles import Roles
from poisonbound.files.model_check import refuse_to_replace_other_file
from poisonbound.files.reading import Reading
from poisonbound.files.writing import refuse_overwrite

if TYPE_CHECKING:
    from poisonbound.core.certificate import Certificate
    from poisonbound.monitor.status import Fit, Status
    from poisonbound.monitor.watcher import Watcher

_OR_DETECTOR = "Python also takes a detector."
_VETTED = "A table of traffic that you trust. Python also takes a data frame or an array."


@with_options
def fit(
    data: Any = option("FILE", _VETTED, as_given, default=REQUIRED),
    *,
    out: Path | None = option(
        "MODEL",
        "The model file to write. An existing file is replaced only if it is a model.",
        as_path,
    ),
    given: DetectorOptions = options_of(DetectorOptions, learns="clipped"),
    guards: Guards = options_of(Guards),
    roles: Roles = options_of(Roles, without="by"),
    reading: Reading = options_of(Reading),
    progress: Progress | None = callback(PROGRESS),
) -> "Fit":
    """Fit a hardened detector on vetted traffic, and state its limits.

    With no drift budget given, it gets one and a half times the drift in the data, and at least
    0.1. The result's `detector` is ready for use.

    >>> import numpy as np
    >>> fit(np.random.default_rng(0).normal(size=(2000, 3))).status.window
    1000
    """
    from poisonbound.families.sphere.family import Policies
    from poisonbound.files.source import paths_in, read_source
    from poisonbound.monitor.status import fit_and_save

    design = Policies.checked(given, guards, [given.policy])
    if out is not None:
        refuse_overwrite([out], paths_in(data))
        refuse_to_replace_other_file(out)
    source = read_source(data, reading, roles)
    with _holding(out):
        return fit_and_save(source, design, out, progress)


@with_options
def reanchor(
    model: Any = option(
        "MODEL", f"A model file, which is replaced. {_OR_DETECTOR}", as_given, default=REQUIRED
    ),
    data: Any = option("FILE", _VETTED, as_given, default=REQUIRED),
    *,
    window: int | None = option("N", "A new window, in rows.", partial(whole, most=MAX_WINDOW)),
    guards: Guards = options_of(Guards, "drift_budget"),
    time: str | None = option("COL", "The column of timestamps. Default: the model's, if any."),
    time_format: str | None = option("FORMAT", "How times are written, if that is ambiguous."),
    roles: Roles = options_of(Roles, "label", "normal", "ignore", "number"),
    reading: Reading = options_of(Reading),
    progress: Progress | None = callback(PROGRESS),
) -> "Fit":
    """Fit a model afresh on vetted rows. It keeps its columns, options and drift budget.

    A detector that is given as itself is left as it was; the result's `detector` is the new one.
    """
    from poisonbound.families.sphere.family import Policies
    from poisonbound.families.sphere.hardening import with_budget
    from poisonbound.files.source import paths_in
    from poisonbound.monitor.model_file import opened
    from poisonbound.monitor.status import fit_and_save
    from poisonbound.monitor.vetted import read_vetted

    refuse_overwrite(paths_in(model), paths_in(data))
    old, path = opened(model)
    design = replace(old.design, window=window or old.design.window)
    if guards.drift_budget is not None:
        design = with_budget(design, guards.drift_budget)
    if time is None and time_format is not None:
        time = old.roles.time
    roles = replace(roles, time=time, time_format=time_format)
    with _holding(path):
        source = read_vetted(data, reading, old, roles)
        return fit_and_save(source, Policies((design,)), path, progress)


@overload
def certify(detector: Any, threat: Threat) -> "Certificate": ...
@overload
def certify(detector: Any, **options: Any) -> "Status": ...
@with_options
def certify(
    detector: Any = option(
        "MODEL", f"A model file, which is not changed. {_OR_DETECTOR}", as_given, default=REQUIRED
    ),
    threat: Threat | None = option(None, "One target, and the limits on its attacker.", as_given),
    *,
    targets: Any = option(None, TARGETS, as_given),
    attacker: Threat = options_of(Threat, "rounds", target=None),
    ignore: Sequence[str] = option("COL", "A column of ‹targets› to leave out.", repeatable=True),
    reading: Reading = options_of(Reading),
    progress: Progress | None = callback(PROGRESS),
) -> "Certificate | Status":
    """Tell what is proved about a detector as it stands.

    With a `threat`, the result is the `Certificate` for its target. If the threat has a share or a
    horizon, the certificate's `share` is the share of the traffic that is proved safe. Otherwise
    the result is the detector's `Status`: its drift, its limits, and the cost of any `targets`.

    >>> from poisonbound import Hypersphere
    >>> detector = Hypersphere(geometry="euclidean", radius=1.0).fit([[0.0, 0.0]] * 100)
    >>> certify(detector, Threat(target=[2.5, 0.0])).floor
    150
    >>> certify(detector, targets=[[2.5, 0.0]]).findings[0].points.floor
    150
    """
    from poisonbound.auditing.one_target import certificate_of
    from poisonbound.monitor.model_file import opened
    from poisonbound.monitor.status import attacked_status, target_records

    detector, _ = opened(detector)
    if threat is None:
        records = target_records(detector.fitted.encoding, targets, ignore, reading)
        if progress:
            progress("Attacking the model")
        return attacked_status(detector, records, attacker.rounds)
    if targets is not None or attacker.rounds or ignore or reading != Reading():
        raise InputError("a threat holds its own target and rounds, so give no keywords with it")
    return certificate_of(detector, threat)


@with_options
@contextmanager
def watch(
    model: Any = option(
        "MODEL", f"A model file, which is updated. {_OR_DETECTOR}", as_given, default=REQUIRED
    ),
    *,
    ignore: Sequence[str] = option(
        "COL", "A column to let pass, though the model has never seen it.", repeatable=True
    ),
    save_every: float = option(
        "SECONDS",
        "The time between saves. A large model is saved less often.",
        partial(positive, or_zero=True),
        default=1,
    ),
    reading: Reading = options_of(Reading),
) -> Iterator["Watcher"]:
    """Open a model to answer records, learn them, and notice drift. Use it in a ``with`` block.

    A model file is locked meanwhile. It is saved now and then, and when the block ends in any way.

    >>> import numpy as np
    >>> with watch(fit(np.random.default_rng(0).normal(size=(500, 2))).detector) as watcher:
    ...     watcher.offer([[0.5, 0.0], [9.0, 0.0]])
    2 records: 1 accepted, 1 rejected.
    """
    from poisonbound.monitor.model_file import opened
    from poisonbound.monitor.watcher import Watcher

    path = Path(model) if isinstance(model, str | os.PathLike) else None
    if path and not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a long name)
        raise InputError(f"there is no model file {model}; poisonbound fit makes one")
    with _holding(path):
        watcher = Watcher(*opened(model), ignore, save_every, reading)
        try:
            yield watcher
        finally:
            watcher.save()


def _holding(path: Path | None) -> Any:
    from poisonbound.monitor.model_file import holding

    return nullcontext() if path is None else holding(path)
