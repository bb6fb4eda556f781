"""The error that injected records force on every estimator, for a task that is named."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from poisonbound import blind
from poisonbound.blind.commands.options import Injection, as_interval
from poisonbound.core.choice import Choice
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_COEFFICIENTS, MAX_RECORDS, MAX_SHARES
from poisonbound.core.numbers import positive, whole
from poisonbound.core.options import REQUIRED, as_given, option, options_of, with_options
from poisonbound.files.reading import Reading


class Task(Choice):
    """What is to be estimated."""

    BERNOULLI = "bernoulli"
    CATEGORICAL = "categorical"
    GAUSSIAN = "gaussian"
    MEAN = "mean"
    REGRESSION = "regression"


_TAKES = {
    Task.BERNOULLI: (),
    Task.CATEGORICAL: ("‹cells›",),
    Task.GAUSSIAN: ("‹sigma›", "‹range›"),
    Task.MEAN: ("‹sigma›", "‹range›"),
    Task.REGRESSION: ("‹sigma›", "‹range›", "‹features›", "‹design›"),
}


@with_options
def limits(
    task: Task = option(
        "TASK",
        "What is estimated: bernoulli (a yes-or-no share), categorical, gaussian (its mean), mean "
        "(of any distribution with a limited size) or regression.",
        Task.named,
        default=REQUIRED,
    ),
    *,
    injection: Injection = options_of(Injection),
    records: int | None = option(
        "N",
        "How many records there are, injected ones included. At most 1e12.",
        partial(whole, most=MAX_RECORDS),
    ),
    error: float | None = option(
        "RMSE", "A wanted root mean squared error. Adds the records that it takes.", positive
    ),
    sigma: float | None = option(
        "SD",
        "The Gaussian noise's standard deviation; for mean, the largest root mean square. "
        "Default: 1.",
        positive,
    ),
    cells: int | None = option(
        "N",
        "The number of categories, at most 1e6. Default: 10.",
        partial(whole, least=2, most=MAX_SHARES),
    ),
    features: int | None = option(
        "N",
        "The number of features in a regression, each uniform in ±1; at most 100. Default: 3.",
        partial(whole, most=MAX_COEFFICIENTS),
    ),
    value_range: tuple[float, float] | None = option(
        "LOW HIGH",
        "Where a Gaussian's mean lies (by default ±3 sigma), a mean's values (those of uniform "
        "decoys, or ±2 sigma), or each coefficient (±1).",
        as_interval,
    ),
    design: Any = option(
        "FILE",
        "A table of your own features for a regression, all numbers. No intercept is added. Its "
        "rows are the default for ‹records›.",
        as_given,
    ),
    ignore: Sequence[str] = option("COL", "A column of ‹design› to leave out.", repeatable=True),
    seed: int = option(
        "N", "The seed, where our error is simulated.", partial(whole, least=0), default=0
    ),
    reading: Reading = options_of(Reading),
) -> blind.Limits:
    """Show the worst-case error that no estimator avoids, beside the error that ours reaches.

    >>> round(limits("bernoulli", injected=0.5, decoys="uniform", records=100).floor.value, 4)
    0.0081
    """
    given = {"‹sigma›": sigma, "‹cells›": cells, "‹features›": features, "‹range›": value_range}
    for name, value in (given | {"‹design›": design}).items():
        if value is not None and name not in _TAKES[task]:
            raise InputError(f"{name} has no meaning for {task}; leave it out")
    if design is not None:
        if features is not None:
            raise InputError("‹design› settles the features; leave out ‹features›")
        own = _own_design(design, reading, ignore, injection, sigma or 1.0, value_range)
        problem: blind.Problem = own
        records = records or (len(own.design) if error is None else None)
    elif ignore or reading != Reading():
        raise InputError("‹ignore› and the options for reading a file need ‹design›")
    else:
        problem = _problem(task, injection, sigma or 1.0, cells or 10, features or 3, value_range)
    if records is None and error is None:
        raise InputError("give ‹records›, or ‹error› to find how many are needed")
    need = None if error is None else blind.records_needed(problem, error, seed=seed)
    size = records or (need.records if need else None) or MAX_RECORDS
    return replace(blind.limits(problem, size, seed=seed), need=need, wanted=error)


def _problem(
    task: Task,
    injection: Injection,
    sigma: float,
    cells: int,
    features: int,
    ends: tuple[float, float] | None,
) -> blind.Problem:
    injected, attacker = injection.share(), injection.attacker
    decoys: blind.Law | None
    match task:
        case Task.BERNOULLI:
            decoys = injection.category_law(2)
            return blind.BernoulliShare(injected=injected, decoys=decoys, attacker=attacker)
        case Task.CATEGORICAL:
            decoys = injection.category_law(cells)
            return blind.CategoryShares(
                injected=injected, decoys=decoys, attacker=attacker, cells=cells
            )
        case Task.GAUSSIAN:
            low, high = ends or (-3 * sigma, 3 * sigma)
            decoys = injection.number_law((low - 4 * sigma, high + 4 * sigma))
            return blind.GaussianLocation(
                injected=injected, decoys=decoys, attacker=attacker, sigma=sigma, within=ends
            )
        case Task.MEAN:
            decoys = injection.number_law(ends or (-2 * sigma, 2 * sigma))
            return blind.BoundedMean(
                injected=injected,
                decoys=decoys,
                attacker=attacker,
                sigma=sigma,
                reach=_radius(ends),
            )
        case Task.REGRESSION:
            radius = _radius(ends) or 1.0
            reach = features * radius + 4 * sigma
            decoys = injection.number_law((-reach, reach))
            return blind.LinearRegression(
                injected=injected,
                decoys=decoys,
                attacker=attacker,
                sigma=sigma,
                features=features,
                radius=radius,
            )


def _own_design(
    data: Any,
    reading: Reading,
    ignore: Sequence[str],
    injection: Injection,
    sigma: float,
    ends: tuple[float, float] | None,
) -> blind.FixedDesign:
    from poisonbound.blind.commands.design_table import read_design

    injected, radius = injection.share(), _radius(ends) or 1.0
    design, names = read_design(data, reading, ignore)
    reach = radius * float(abs(design).sum(axis=1).max()) + 4 * sigma
    return blind.FixedDesign(
        injected=injected,
        decoys=injection.number_law((-reach, reach)),
        attacker=injection.attacker,
        sigma=sigma,
        design=design,
        radius=radius,
        names=names,
    )


def _radius(ends: tuple[float, float] | None) -> float | None:
    if ends is not None and ends[0] != -ends[1]:
        raise InputError("this ‹range› must be centred on 0, such as -2 2; shift the values to fit")
    return None if ends is None else ends[1]
