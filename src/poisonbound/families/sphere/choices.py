"""The named values of the options that describe a detector."""

from poisonbound.core.choice import Choice


class Policy(Choice):
    """What a learned record displaces."""

    GROW = "grow"
    AVERAGE_OUT = "average-out"
    RANDOM_OUT = "random-out"
    OLDEST_OUT = "oldest-out"
    NEAREST_OUT = "nearest-out"

    @property
    def evicts(self) -> bool:
        """Whether it stores a window of points and replaces one with each record."""
        return self not in (Policy.GROW, Policy.AVERAGE_OUT)

    @property
    def description(self) -> str:
        """The policy in plain words."""
        return {
            Policy.GROW: "keeps everything",
            Policy.AVERAGE_OUT: "moving average",
            Policy.RANDOM_OUT: "drops a random record",
            Policy.OLDEST_OUT: "sliding window",
            Policy.NEAREST_OUT: "drops the nearest record",
        }[self]


class RadiusRule(Choice):
    """How the radius is set at each retraining."""

    FIXED = "fixed"
    QUANTILE = "quantile"
    SD = "sd"
    MAD = "mad"

    @property
    def is_band(self) -> bool:
        """Whether its width is given by ``--sigmas``."""
        return self in (RadiusRule.SD, RadiusRule.MAD)

    @property
    def needs_points(self) -> bool:
        """Whether it is computed from the stored points themselves."""
        return self in (RadiusRule.QUANTILE, RadiusRule.MAD)


class Learns(Choice):
    """What happens to a record that raises an alarm."""

    ACCEPTED = "accepted"
    CLIPPED = "clipped"
    ALL = "all"


class Scales(Choice):
    """Whether the column scales, or the Mahalanobis covariance, change as the detector learns."""

    FROZEN = "frozen"
    REFITTED = "refitted"


class Geometry(Choice):
    """How distance is measured."""

    SCALED = "scaled"
    EUCLIDEAN = "euclidean"
    MAHALANOBIS = "mahalanobis"
    RBF = "rbf"
    COSINE = "cosine"
