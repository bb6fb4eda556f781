"""``poisonbound estimate``, ``limits`` and ``decoys``."""

from pathlib import Path
from typing import Any

from cyclopts import App

import poisonbound
from poisonbound.cli.command import JSON, command, plain_command
from poisonbound.cli.output import show_result, warn
from poisonbound.core.options import as_path, option, switch
from poisonbound.files.writing import refuse_overwrite

estimate = App(
    name="estimate",
    help="""Estimate a true value from data with injected records.

    ```
    poisonbound estimate mean scores.csv --column score --injected 0.3 --decoys uniform:0:10
    poisonbound estimate counts release.csv --manifest release.csv.manifest.json
    ```
    """,
)


def _estimator(function: Any, text: str, **layout: str) -> None:
    def body(
        *,
        json: bool = switch(JSON),
        report: Path | None = option("FILE.html", "Write a report with charts.", as_path),
        **options: Any,
    ) -> None:
        refuse_overwrite([report], [options["data"], options.get("manifest")])
        answer = function(**options)
        if report:
            answer.to_html(report)
        for contradiction in answer.contradictions if json else ():
            warn(f"warning: {contradiction}")
        show_result(answer, json=json)

    body.__doc__ = text
    estimate.command(command(function, **layout)(body))


_estimator(
    poisonbound.estimate.mean,
    """Estimate the mean of the genuine records.

    ```
    poisonbound estimate mean scores.csv --column score --injected 0.3 --decoys uniform:0:10
    poisonbound estimate mean scores.csv --column score --injected 0.05 --range 0 10
    ```
    """,
    common="column injected decoys attacker value_range report json",
    required="column",
)
_estimator(
    poisonbound.estimate.median,
    """Estimate the median of the genuine records, whatever their distribution.

    ```
    poisonbound estimate median pay.csv --column pay --injected 0.1
    ```
    """,
    common="column injected decoys attacker report json",
    required="column",
)
_estimator(
    poisonbound.estimate.counts,
    """Estimate each category's share of the genuine records.

    ```
    poisonbound estimate counts poll.csv --column vote --injected 0.1:0.2 --decoys uniform
    poisonbound estimate counts poll.csv --column vote --injected 0.2 --weights w --by region
    poisonbound estimate counts release.csv --manifest release.csv.manifest.json
    ```
    """,
    common="column categories injected decoys attacker manifest report json",
)
_estimator(
    poisonbound.estimate.regression,
    """Fit a linear model on the other columns, where some responses were injected.

    ```
    poisonbound estimate regression data.csv --response y --injected 0.3 --decoys uniform:0:10
    ```
    """,
    common="response injected decoys attacker value_range report json",
)

limits = plain_command(
    poisonbound.limits,
    """Show the worst-case error that no estimator avoids, beside the error that ours reaches.

    ```
    poisonbound limits bernoulli --injected 0.3 --decoys uniform --records 5000
    poisonbound limits gaussian --injected 0.1 --attacker mimic --error 0.05
    poisonbound limits regression --injected 0.2 --decoys uniform --design features.csv
    ```
    """,
    common="injected decoys attacker records error json",
)

decoys = App(
    name="decoys",
    help="""Plan, mix and design decoys that protect privacy.

    ```
    poisonbound decoys plan --cells 3 --epsilon 1 --mode replace
    poisonbound decoys mix poll.csv --column vote --categories yes,no \\
        --epsilon 1 --mode replace --out release.csv
    ```
    """,
)
decoys.command(
    plain_command(
        poisonbound.decoys.plan,
        """Size the decoys that protect each person, or that hide the population's shares.

        ```
        poisonbound decoys plan --cells 256 --epsilon 1 --records 30000
        poisonbound decoys plan --cells 3 --epsilon 1 --mode add --delta 1e-6
        poisonbound decoys plan --cells 3 --records 10000 --error 0.05
        ```
        """,
    )
)
decoys.command(
    plain_command(
        poisonbound.decoys.mix,
        """Write one column, mixed with secret decoys and shuffled, and its manifest.

        ```
        poisonbound decoys mix poll.csv --column vote --categories yes,no \\
            --epsilon 1 --mode replace --out release.csv
        ```

        There is no seed, since known decoys can be subtracted. Every release spends ε and δ anew.
        """,
    )
)
decoys.command(
    plain_command(
        poisonbound.decoys.design,
        """Find the distribution of decoys that tells a learner the least.

        ```
        poisonbound decoys design gaussian --injected 0.4 --range -1 1
        ```
        """,
    )
)
