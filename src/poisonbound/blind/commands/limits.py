"""The error that injected records force on every estimator, for a task that is named."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from poisonbound import blind
from poisonbound.blind.commands.options import Injection, as_interval
from poisonbound.core.choice import Choice
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_COEFFICIENTS, MAX_RECORDS, MAX_SHARES
from poisonbound.core.numbers import positive, whole
from poisonbound.core.options import REQUIRED, option, options_of, with_options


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
    Task.REGRESSION: ("‹sigma›", "‹range›", "‹features›"),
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
    seed: int = option(
        "N", "The seed, where our error is simulated.", partial(whole, least=0), default=0
    ),
) -> blind.Limits:
    """Show the worst-case error that no estimator avoids, beside the error that ours reaches.

    >>> round(limits("bernoulli", injected=0.5, decoys="uniform", records=100).floor.value, 4)
    0.0081
    """
    given = {"‹sigma›": sigma, "‹cells›": cells, "‹features›": features, "‹range›": value_range}
    for name, value in given.items():
        if value is not None and name not in _TAKES[task]:
            raise InputError(f"{name} has no meaning for {task}; leave it out")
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


def _radius(ends: tuple[float, float] | None) -> float | None:
    if ends is not None and ends[0] != -ends[1]:
        raise InputError("this ‹range› must be centred on 0, such as -2 2; shift the values to fit")
    return None if ends is None else ends[1]
