from .answers import Answer as Answer, Answers as Answers, Estimate as Estimate
from .distributions.divergences import (
    fisher_information as fisher_information,
    kl as kl,
    squared_hellinger as squared_hellinger,
    total_variation as total_variation,
)
from .distributions.mixture import Mixture as Mixture, Sample as Sample, inject as inject
from .distributions.univariate import (
    Categorical as Categorical,
    Gaussian as Gaussian,
    Law as Law,
    Uniform as Uniform,
    bernoulli as bernoulli,
    from_scipy as from_scipy,
)
from .error_limits.cell_families import CellFamily as CellFamily
from .error_limits.confusion import (
    Swap as Swap,
    confusing_decoys as confusing_decoys,
    confusing_share as confusing_share,
    hidden_radius as hidden_radius,
    huber_floor as huber_floor,
    reflected_pair as reflected_pair,
    swap as swap,
)
from .error_limits.fixed_design import FixedDesign as FixedDesign
from .error_limits.floors import (
    Prior as Prior,
    assouad as assouad,
    effective_share as effective_share,
    fano as fano,
    finite_prior as finite_prior,
    kl_ceiling as kl_ceiling,
    le_cam as le_cam,
    pinsker as pinsker,
    second_moment_floor as second_moment_floor,
    van_trees as van_trees,
    van_trees_regression as van_trees_regression,
    van_trees_shares as van_trees_shares,
)
from .error_limits.gaussian_problems import (
    GaussianLocation as GaussianLocation,
    LinearRegression as LinearRegression,
)
from .error_limits.problems import (
    Limits as Limits,
    Need as Need,
    Problem as Problem,
    limits as limits,
    records_needed as records_needed,
)
from .error_limits.share_problems import (
    BernoulliShare as BernoulliShare,
    BoundedMean as BoundedMean,
    CategoryShares as CategoryShares,
)
from .error_limits.worst_family import Family as Family, design_family as design_family
from .error_limits.worst_injection import (
    Design as Design,
    Disguise as Disguise,
    design_blind as design_blind,
    design_categories as design_categories,
    design_disguise as design_disguise,
    design_least_informative as design_least_informative,
)
from .estimators.mean_intervals import compatible_means as compatible_means
from .estimators.means import estimate_mean as estimate_mean
from .estimators.medians import estimate_median as estimate_median, median_rank as median_rank
from .estimators.regression import estimate_regression as estimate_regression
from .estimators.released_shares import estimate_release as estimate_release
from .estimators.shares import (
    estimate_shares as estimate_shares,
)
from .estimators.weights import Tally as Tally
from .estimators.whole_rows import estimate_whole_rows as estimate_whole_rows
from .privacy.comparing import Candidate as Candidate, compare_modes as compare_modes
from .privacy.privacy_levels import (
    add_delta as add_delta,
    best_set_size as best_set_size,
    decoys_to_add as decoys_to_add,
    decoys_to_hide as decoys_to_hide,
    hiding_floor as hiding_floor,
    keep_chance as keep_chance,
    least_decoy_chance as least_decoy_chance,
    replace_delta as replace_delta,
    replace_epsilon as replace_epsilon,
)
from .privacy.releasing import (
    Release as Release,
    mix as mix,
    plan_release as plan_release,
    release_error as release_error,
    summed_error as summed_error,
)
