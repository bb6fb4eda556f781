from .auditing import audit as audit
from .checking import RulesCheck as RulesCheck, check as check
from .given import RuleText as RuleText
from .hardened import HardenedRules as HardenedRules
from .hardening import harden as harden
from .results import RulesAudit as RulesAudit
