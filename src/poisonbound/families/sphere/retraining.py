"""How a detector retrains: the value that the engine, the bounds and the attacks all read."""

from dataclasses import dataclass, field

from poisonbound.core.alarm_rate import DEFAULT_FALSE_ALARMS
from poisonbound.core.errors import InputError
from poisonbound.families.sphere.choices import Learns, Policy, RadiusRule
from poisonbound.families.sphere.guard_options import Guards

DEFAULT_SIGMAS = 3.0
MAD_TO_SD = 1.4826


@dataclass(frozen=True)
class Retraining:
    """A policy with its radius rule, learning mode and guards.

    Attributes
    ----------
    sigmas
        The band's half-width under the ``sd`` and ``mad`` rules.
    false_alarms
        The share of stored points left outside under the ``quantile`` rule. Under ``fixed`` it
        sets the radius once, unless one is given.
    """

    policy: Policy = Policy.AVERAGE_OUT
    radius_rule: RadiusRule = RadiusRule.FIXED
    sigmas: float = DEFAULT_SIGMAS
    false_alarms: float = DEFAULT_FALSE_ALARMS
    learns: Learns = Learns.ACCEPTED
    guards: Guards = field(default_factory=Guards)

    @property
    def stores_points(self) -> bool:
        """Whether the detector needs each point that it holds, and not only their mean."""
        return self.policy.evicts or self.radius_rule.needs_points

    @property
    def floor_reads_points(self) -> bool:
        """Whether its theorem reads the stored points, and not only their centre and spread."""
        return self.policy is Policy.OLDEST_OUT or self.radius_rule.needs_points

    def __post_init__(self) -> None:
        if self.policy is Policy.AVERAGE_OUT and self.radius_rule.needs_points:
            raise InputError(
                f"average-out stores no points, so it cannot use ‹radius_rule={self.radius_rule}›"
            )
        if self.guards.leak is not None and not (
            self.policy is Policy.AVERAGE_OUT
            and self.radius_rule is RadiusRule.FIXED
            and self.learns is not Learns.ALL
        ):
            raise InputError(
                "‹leak› needs ‹policy=average-out›, a fixed radius, "
                "and ‹learns=accepted› or clipped"
            )
