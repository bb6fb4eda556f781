"""Fitting, watching, certifying and reanchoring a detector, from Python and the command line."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from poisonbound.auditing.api import PROGRESS, TARGETS
from poisonbound.core.choice import Choice
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_WINDOW
from poisonbound.core.numbers import positive, whole
from poisonbound.core.options import (
    REQUIRED,
    OptionGroup,
    as_given,
    as_path,
    callback,
    option,
    options_of,
    with_options,
    wrong_type,
)
from poisonbound.core.threat import Threat
from poisonbound.families.request import Progress
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.options import DetectorOptions
from poisonbound.features.roles import Roles
from poisonbound.files.model_check import refuse_to_replace_other_file
from poisonbound.files.reading import Reading
from poisonbound.files.writing import refuse_overwrite
from poisonbound.monitor.address import Address, read_address

if TYPE_CHECKING:
    from poisonbound.core.certificate import Certificate
    from poisonbound.monitor.watcher import Watcher


class Kind(Choice):
    """The names in `kinds.KINDS`, which is slow to import."""

    SPHERE = "sphere"
    METRIC = "metric"


_LEARNS = "clipped"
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
    kind: str = option(
        "KIND",
        "sphere, for records with any columns, or metric, for one number column with ‹time›.",
        Kind.named,
        default="sphere",
    ),
    given: DetectorOptions = options_of(DetectorOptions, learns=_LEARNS),
    guards: Guards = options_of(Guards),
    roles: Roles = options_of(Roles),
    reading: Reading = options_of(Reading),
    progress: Progress | None = callback(PROGRESS),
) -> Any:
    """Fit a hardened detector on vetted traffic, and state its limits.

    A sphere with no drift budget given gets one and a half times the drift in the data, and at
    least 0.1. The result is a `Fit`, a `MetricFit` or, with `by`, a `GroupResults`. Its `detector`
    is ready for use.

    >>> import numpy as np
    >>> fit(np.random.default_rng(0).normal(size=(2000, 3))).status.window
    1000
    """
    from poisonbound.files.source import paths_in, read_source
    from poisonbound.monitor.fitting import fit_members, saved
    from poisonbound.monitor.kinds import KINDS

    recipe = KINDS[kind].recipe(_changed(given, learns=_LEARNS) | _changed(guards))
    if out is not None:
        refuse_overwrite([out], paths_in(data))
        refuse_to_replace_other_file(out)
    source = read_source(data, reading, roles)
    with _holding(out):
        return saved(fit_members(source, KINDS[kind], roles.by, lambda _: recipe, progress), out)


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
) -> Any:
    """Fit a model afresh on vetted rows. It keeps its columns, options and drift budget.

    A detector that is given as itself is left as it was; the result's `detector` is the new one.
    In a model with groups, those in the data are fitted or added, and the others are kept.
    """
    from poisonbound.files.source import paths_in
    from poisonbound.monitor.fitting import fit_members, saved, with_others
    from poisonbound.monitor.model_file import opened
    from poisonbound.monitor.vetted import read_vetted

    refuse_overwrite(paths_in(model), paths_in(data))
    with _holding(_existing(model)):
        old, path = opened(model)
        changes = _changed(guards) | ({"window": window} if window else {})
        recipes = {name: each.recipe_again(changes) for name, each in old.models.items()}
        usual = next(iter(recipes.values()))
        if time is None and time_format is not None:
            time = old.first.roles.time
        roles = replace(roles, time=time, time_format=time_format, by=old.by)
        source = read_vetted(data, reading, old.first, roles)
        new = fit_members(
            source, type(old.first), old.by, lambda x: recipes.get(x, usual), progress
        )
        return saved(new if old.by is None else with_others(new, old), path)


@overload
def certify(detector: Any, threat: Threat) -> "Certificate": ...
@overload
def certify(detector: Any, **options: Any) -> Any: ...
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
) -> Any:
    """Tell what is proved about a detector as it stands.

    With a `threat`, the result is the `Certificate` for its target. If the threat has a share or a
    horizon, the certificate's `share` is the share of the traffic that is proved safe. Otherwise
    the result is a `Status`, a `MetricStatus` or a `GroupResults`, with the limits and the cost of
    any `targets`.

    >>> from poisonbound import Hypersphere
    >>> detector = Hypersphere(geometry="euclidean", radius=1.0).fit([[0.0, 0.0]] * 100)
    >>> certify(detector, Threat(target=[2.5, 0.0])).floor
    150
    >>> certify(detector, targets=[[2.5, 0.0]]).findings[0].points.floor
    150
    """
    from poisonbound.monitor.groups import GroupResults
    from poisonbound.monitor.model_file import opened
    from poisonbound.monitor.targets import target_records

    if threat is not None:
        if targets is not None or attacker.rounds or ignore or reading != Reading():
            raise InputError(
                "a threat holds its own target and rounds, so give no keywords with it"
            )
        return _certificate(detector, threat)
    members, _ = opened(detector)
    records = target_records(members.columns(ignore).encoding, targets, ignore, reading)
    if progress:
        progress("Attacking the model")
    found = {name: x.status(records, attacker.rounds) for name, x in members.models.items()}
    return found.popitem()[1] if members.by is None else GroupResults(members.detector, found)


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
    listen: Address | None = option(
        "ADDRESS",
        "Serve Prometheus metrics at this HOST:PORT. A port alone is served on loopback only.",
        read_address,
    ),
    reading: Reading = options_of(Reading),
) -> Iterator["Watcher"]:
    """Open a model to answer records, learn them, and give notices. Use it in a ``with`` block.

    A model file is locked meanwhile. It is saved now and then, and when the block ends in any way.

    >>> import numpy as np
    >>> with watch(fit(np.random.default_rng(0).normal(size=(500, 2))).detector) as watcher:
    ...     watcher.offer([[0.5, 0.0], [9.0, 0.0]])
    2 records: 1 accepted, 1 rejected.
    """
    from poisonbound.monitor.exposing import Tally, serving
    from poisonbound.monitor.model_file import opened
    from poisonbound.monitor.saver import Saver
    from poisonbound.monitor.watcher import Watcher

    with _holding(_existing(model)), ExitStack() as stack:
        members, path = opened(model)
        tally, saver = Tally(members), Saver(members, path, save_every)
        address = listen and stack.enter_context(serving(tally, listen))
        stack.callback(saver.close)
        yield Watcher(tally, saver, ignore, reading, address)


def _certificate(detector: Any, threat: Any) -> "Certificate":
    from poisonbound.monitor.model_file import opened

    if not isinstance(threat, Threat):
        raise wrong_type(threat, "the threat", "a Threat")
    members, _ = opened(detector)
    if members.by is not None:
        raise InputError("a threat is for one detector, so pick one group's: load(model)[group]")
    return members.first.certificate(threat)


def _changed(options: OptionGroup, **defaults: Any) -> dict[str, Any]:
    """The options whose values are not their defaults."""
    usual = {name: each.default for name, each in options.declared().items()} | defaults
    return {x: vars(options)[x] for x in usual if str(vars(options)[x]) != str(usual[x])}


def _existing(model: Any) -> Path | None:
    """The model's file, if it is given as one."""
    if not isinstance(model, str | os.PathLike):
        return None
    if not os.path.isfile(model):  # noqa: PTH113 (Path.is_file raises on a long name)
        raise InputError(f"there is no model file {model}; poisonbound fit makes one")
    return Path(model)


def _holding(path: Path | None) -> Any:
    from poisonbound.monitor.model_file import holding

    return nullcontext() if path is None else holding(path)
