from . import blind as blind, mixed as mixed, rules as rules, study as study
from .adapters.guarding import guard as guard
from .auditing.api import audit as audit
from .auditing.bound import Bound as Bound, bound as bound
from .auditing.fleet import Fleet as Fleet
from .auditing.one_target import simulate as simulate
from .blind.commands import decoys as decoys, estimate as estimate
from .blind.commands.limits import limits as limits
from .core.certificate import Certificate as Certificate
from .core.claim import Claim as Claim
from .core.errors import InputError as InputError, NotFittedError as NotFittedError
from .core.findings import (
    Cost as Cost,
    Finding as Finding,
    History as History,
    Probed as Probed,
    Seconds as Seconds,
    Share as Share,
    Target as Target,
)
from .core.results import (
    Advice as Advice,
    AlreadyAccepted as AlreadyAccepted,
    Alternative as Alternative,
    Audit as Audit,
    FalseAlarms as FalseAlarms,
    Gate as Gate,
    Input as Input,
    Tally as Tally,
)
from .core.threat import Threat as Threat
from .core.trace import Trace as Trace
from .families.metric.detector import MetricDetector as MetricDetector
from .families.metric.verdicts import MetricVerdicts as MetricVerdicts
from .families.sphere.detector import Hypersphere as Hypersphere
from .families.sphere.hardening import hardened as hardened
from .monitor.answers import Answers as Answers, Notice as Notice
from .monitor.api import certify as certify, fit as fit, reanchor as reanchor, watch as watch
from .monitor.groups import DetectorGroups as DetectorGroups, GroupResults as GroupResults
from .monitor.metric.status import MetricFit as MetricFit, MetricStatus as MetricStatus
from .monitor.model_file import load as load, save as save
from .monitor.sphere.status import Fit as Fit, Status as Status
from .monitor.watcher import Watcher as Watcher
