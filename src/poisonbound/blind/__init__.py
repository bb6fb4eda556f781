"""Data with blindly injected records: error floors, estimators, decoy design and privacy.

Everywhere, `injected` is the share of records that are not genuine.
"""

from poisonbound.blind.answers import Answer, Estimate
from poisonbound.blind.distributions.divergences import (
    fisher_information,
    kl,
    squared_hellinger,
    total_variation,
)
from poisonbound.blind.distributions.mixture import Mixture, Sample, inject
from poisonbound.blind.distributions.univariate import (
    Categorical,
    Gaussian,
    Law,
    Uniform,
    bernoulli,
    from_scipy,
)
from poisonbound.blind.error_limits.cell_families import CellFamily
from poisonbound.blind.error_limits.confusion import (
    Swap,
    confusing_decoys,
    confusing_share,
    hidden_radius,
    huber_floor,
    reflected_pair,
    swap,
)
from poisonbound.blind.error_limits.floors import (
    Prior,
    assouad,
    effective_share,
    fano,
    finite_prior,
    kl_ceiling,
    le_cam,
    pinsker,
    second_moment_floor,
    van_trees,
    van_trees_regression,
    van_trees_shares,
)
from poisonbound.blind.error_limits.gaussian_problems import GaussianLocation, LinearRegression
from poisonbound.blind.error_limits.problems import Limits, Need, Problem, limits, records_needed
from poisonbound.blind.error_limits.share_problems import (
    BernoulliShare,
    BoundedMean,
    CategoryShares,
)
from poisonbound.blind.error_limits.worst_injection import (
    Design,
    Disguise,
    design_blind,
    design_categories,
    design_disguise,
    design_least_informative,
)
from poisonbound.blind.estimators.mean_intervals import compatible_means
from poisonbound.blind.estimators.means import estimate_mean
from poisonbound.blind.estimators.medians import estimate_median, median_rank
from poisonbound.blind.estimators.regression import estimate_regression
from poisonbound.blind.estimators.shares import estimate_release, estimate_shares
from poisonbound.blind.privacy.privacy_levels import (
    add_delta,
    decoys_to_add,
    decoys_to_hide,
    hiding_floor,
    keep_chance,
    least_decoy_chance,
    replace_delta,
    replace_epsilon,
)
from poisonbound.blind.privacy.releasing import Release, mix, plan_release, release_error

__all__ = [
    "Answer",
    "BernoulliShare",
    "BoundedMean",
    "Categorical",
    "CategoryShares",
    "CellFamily",
    "Design",
    "Disguise",
    "Estimate",
    "Gaussian",
    "GaussianLocation",
    "Law",
    "Limits",
    "LinearRegression",
    "Mixture",
    "Need",
    "Prior",
    "Problem",
    "Release",
    "Sample",
    "Swap",
    "Uniform",
    "add_delta",
    "assouad",
    "bernoulli",
    "compatible_means",
    "confusing_decoys",
    "confusing_share",
    "decoys_to_add",
    "decoys_to_hide",
    "design_blind",
    "design_categories",
    "design_disguise",
    "design_least_informative",
    "effective_share",
    "estimate_mean",
    "estimate_median",
    "estimate_regression",
    "estimate_release",
    "estimate_shares",
    "fano",
    "finite_prior",
    "fisher_information",
    "from_scipy",
    "hidden_radius",
    "hiding_floor",
    "huber_floor",
    "inject",
    "keep_chance",
    "kl",
    "kl_ceiling",
    "le_cam",
    "least_decoy_chance",
    "limits",
    "median_rank",
    "mix",
    "pinsker",
    "plan_release",
    "records_needed",
    "reflected_pair",
    "release_error",
    "replace_delta",
    "replace_epsilon",
    "second_moment_floor",
    "squared_hellinger",
    "swap",
    "total_variation",
    "van_trees",
    "van_trees_regression",
    "van_trees_shares",
]
