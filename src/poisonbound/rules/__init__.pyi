from .auditing import audit as audit
from .checking import RulesCheck as RulesCheck, check as check
from .given import RuleText as RuleText
from .results import RulesAudit as RulesAudit
