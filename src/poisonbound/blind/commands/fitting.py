"""The two estimators of ``estimate regression``, with the same arguments."""

from dataclasses import replace
from typing import Any

from poisonbound import blind
from poisonbound.blind.answers import Answer, checked
from poisonbound.blind.estimators.fake_features import fake_features
from poisonbound.blind.share_range import Injected, ShareRange
from poisonbound.core.arrays import Matrix, Vector


def fit_responses(design: Matrix, responses: Vector, injected: Injected, **options: Any) -> Answer:
    """Only responses are injected. Report it if the features say otherwise."""
    found = blind.estimate_regression(design, responses, injected, **options)
    signs = fake_features(design, responses, ShareRange.of(injected), options["decoys"])
    return replace(found, contradictions=(*signs, *found.contradictions))


def fit_whole_rows(design: Matrix, responses: Vector, injected: Injected, **options: Any) -> Answer:
    """Whole rows are fake. A mimic counts as arbitrary."""
    responses = checked(responses, options["value_range"])
    used = {name: options[name] for name in ("decoys", "level", "names")}
    return blind.estimate_whole_rows(design, responses, injected, **used)
