"""A site's rules: conditions in CEL, each of which asks for a review or a block."""

from tracio.decisions.rules.condition import Condition, ConditionFailed, InvalidCondition
from tracio.decisions.rules.ruleset import InvalidRules, Outcome, Rule, RuleSet
from tracio.decisions.rules.stored import rules_of

__all__ = ["Condition", "ConditionFailed", "InvalidCondition", "InvalidRules", "Outcome", "Rule", "RuleSet", "rules_of"]
