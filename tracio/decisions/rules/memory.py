"""Conditions that remember their results.

A result depends only on the fields that the condition names, and most decisions bring values that an earlier one did,
such as "signup" and 1. Looking those up takes a tenth of the time that CEL does.
"""

import time
from collections.abc import Mapping, Sequence
from itertools import takewhile
from operator import itemgetter
from typing import Any

import msgspec

from tracio.decisions.rules.condition import Condition, ConditionFailed, environment_of
from tracio.decisions.rules.fields import Path, paths
from tracio.decisions.rules.inputs import INPUTS

MAX_REMEMBERED = 128  # results of one condition; it then starts afresh
OUT_OF_TIME = "the rules before it took all the time that a decision has"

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

    def results(self, inputs: Mapping[str, Any], budget_s: float | None = None) -> list[bool | str]:
        """Whether each holds, or else why it failed."""
        values: list[object] = _values_at(inputs, self._fields)
        values.append(None)  # every key has it, so that none is empty
        results, activation, deadline = list[bool | str](), None, 0.0
        for condition, key_in, remembered in self._conditions:
            if (result := remembered.get(key := key_in(values))) is None:
                if activation is None:
                    activation = _ENVIRONMENT.Activation(inputs)
                    deadline = 0.0 if budget_s is None else time.thread_time() + budget_s
                elif deadline and time.thread_time() > deadline:
                    results.append(OUT_OF_TIME)
                    continue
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


def _values_at(inputs: Mapping[str, Any], fields: list[Path]) -> list[object]:
    """Each as JSON, in which 1 and true differ. For an absent one: where its path ends, and in what."""
    values: list[object] = []
    for field in fields:
        value: Any = inputs
        depth = 0
        try:
            for name in field:
                value = value[name]
                depth += 1
        except KeyError:
            values.append(depth)
        except TypeError:
            values.append((depth, _encode(value)))
        else:
            values.append(_encode(value))
    return values
