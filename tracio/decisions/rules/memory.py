"""Conditions that remember their results.

A result depends only on the fields that the condition names, and most decisions bring values that an earlier one did,
such as "signup" and 1. Looking those up takes a tenth of the time that CEL does.
"""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from operator import itemgetter
from typing import Any

import msgspec

from tracio.decisions.rules.condition import Condition, ConditionFailed, environment_of
from tracio.decisions.rules.fields import Path, paths
from tracio.decisions.rules.inputs import INPUTS

MAX_REMEMBERED = 128  # results of one condition; it then starts afresh

_ENVIRONMENT = environment_of(frozenset(INPUTS))
_encode = msgspec.json.Encoder().encode


class Conditions:
    def __init__(self, conditions: Sequence[Condition]) -> None:
        named = [_fields_in(condition) for condition in conditions]
        self._fields = list(set().union(*named))
        self._conditions = [
            (condition, itemgetter(-1, *map(self._fields.index, fields)), dict[object, bool | str]())
            for condition, fields in zip(conditions, named, strict=True)
        ]

    def results(self, inputs: Mapping[str, Any]) -> list[bool | str]:
        """Whether each holds, or else why it failed."""
        values: list[object] = [_value_at(inputs, field) for field in self._fields]
        values.append(None)  # every key has it, so that none is empty
        results, activation = [], None
        for condition, key_in, remembered in self._conditions:
            if (result := remembered.get(key := key_in(values))) is None:
                activation = activation or _ENVIRONMENT.Activation(inputs)
                try:
                    result = condition.holds_in(activation)
                except ConditionFailed as error:
                    result = str(error) or "CEL gave no reason"
                if len(remembered) >= MAX_REMEMBERED:
                    remembered.clear()
                remembered[key] = result
            results.append(result)
        return results


def _fields_in(condition: Condition) -> set[Path]:
    """A list counts as a whole."""
    named = (path for path in paths(condition.tree) if path[0] in INPUTS)
    return {tuple(takewhile(lambda step: isinstance(step, str), path)) for path in named}


def _value_at(value: Any, field: Path) -> object:
    """As JSON, in which 1 and true differ. If the field is absent: where its path ends, and in what."""
    for depth, name in enumerate(field):
        try:
            value = value[name]
        except KeyError:
            return depth
        except TypeError:
            return depth, _encode(value)
    return _encode(value)
