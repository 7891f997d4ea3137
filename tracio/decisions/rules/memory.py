"""Conditions that remember their results.

A result depends only on the fields that the condition names, and most decisions bring values that an earlier one did,
such as "signup" and 1. Of a number that is only compared with constants, all that counts is between which it lies.
"""

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from tracio._core.decisions.values import Fields, pruned
from tracio.decisions.rules.condition import Condition, ConditionFailed, environment_of
from tracio.decisions.rules.fields import Use, uses
from tracio.decisions.rules.inputs import INPUTS

MAX_REMEMBERED = 256  # results of one condition, or of all together; it then starts afresh

Inputs = dict[str, Any]
Result = bool | str  # whether it holds, or else why it failed

_ENVIRONMENT = environment_of(frozenset(INPUTS))
_WHEN_ABSENT: Inputs = {"account": None, "email": None, "facts": {}, "counters": {}}


def uses_in(condition: Condition) -> set[Use]:
    return {use for use in uses(condition.tree) if use.field[0] in INPUTS}


def activation_of(inputs: Inputs, fields: Sequence[tuple[str, ...]]) -> Any:
    """CEL converts a variable whole, so it gets these fields alone."""
    return _ENVIRONMENT.Activation(pruned(_WHEN_ABSENT | inputs, fields))


class Conditions:
    def __init__(self, conditions: Sequence[Condition]) -> None:
        named = list(map(uses_in, conditions))
        bounds = defaultdict[tuple[tuple[str, ...], bool], set[float]](set)  # by field, and whether they are enough
        for use in (use for own in named for use in own):
            bounds[use.field, use.bounds is not None].update(use.bounds or ())
        self._fields = Fields([(field, sorted(own) if enough else None) for (field, enough), own in bounds.items()])
        places = {each: place for place, each in enumerate(bounds)}
        self._conditions = [
            (
                condition,
                [use.field for use in own],
                itemgetter(-1, *{places[use.field, use.bounds is not None] for use in own}),
                dict[object, Result](),
            )
            for condition, own in zip(conditions, named, strict=True)
        ]
        self._remembered: dict[object, list[Result]] = {}

    def results(self, inputs: Inputs) -> list[Result]:
        """The list is shared, so do not change it."""
        values = self._fields.key_of(inputs)
        if (results := self._remembered.get(values)) is None:
            results = self._each(inputs, (*values, None))  # every key has the last, so that none is empty
            _remember(self._remembered, values, results)
        return results

    def _each(self, inputs: Inputs, values: tuple[object, ...]) -> list[Result]:
        results = []
        for condition, fields, key_in, remembered in self._conditions:
            if (result := remembered.get(key := key_in(values))) is None:
                try:
                    result = condition.holds_in(activation_of(inputs, fields))
                except ConditionFailed as error:
                    result = str(error) or "CEL gave no reason"
                _remember(remembered, key, result)
            results.append(result)
        return results


def _remember(remembered: dict[object, Any], key: object, result: object) -> None:
    if len(remembered) >= MAX_REMEMBERED:
        remembered.clear()
    remembered[key] = result
