"""The options that the user left out, and what their other values would mean."""

from collections.abc import Mapping

from poisonbound.core.arrays import Flags
from poisonbound.families.protocol import Unstated
from poisonbound.families.sphere.choices import Policy, RadiusRule
from poisonbound.families.sphere.options import DEFAULT_WINDOW, SphereOptions

MEANINGS = {
    "all": "learns alarming records too",
    "sd": "refits its limit as 3 standard deviations",
    "mad": "refits its limit as 3 scaled MADs",
    "quantile": "refits its limit as a quantile",
    "refitted": "refits its scales as it learns",
}
IN_BATCHES = "retrains on batches"


def unstated_in(design: SphereOptions, rows: int) -> dict[str, Unstated]:
    """A quarter of a window stands for every size of batch, as they share their floors."""
    assumed = vars(design.retraining) | {"scales": design.scales}
    size = max(min(design.window_for(rows), DEFAULT_WINDOW) // 4, 2)
    return {
        name: Unstated("1", {str(size): IN_BATCHES})
        if name == "retrain_every"
        else Unstated(assumed[name], {value: MEANINGS[value] for value in values})
        for name, values in design.unstated.items()
    }


def is_needless(
    changed: SphereOptions, changes: Mapping[str, str], numeric: Flags, shares: bool = False
) -> bool:
    """Whether one of the changes leaves every floor as it is without it.

    Batches always matter if `shares` of the traffic count too.
    """
    policy, rule = changed.retraining.policy, changed.retraining.radius_rule
    is_ordered = policy in (Policy.OLDEST_OUT, Policy.NEAREST_OUT) and rule is not RadiusRule.MAD
    is_spread = rule is RadiusRule.SD or changed.refits_scales(numeric)
    batches_matter = shares or is_ordered or (is_spread and policy is not Policy.RANDOM_OUT)
    return ("scales" in changes and not changed.scales_matter(numeric)) or (
        "retrain_every" in changes and not batches_matter
    )
