"""Gives tracio's constants, such as time-outs, other values in the processes that a test starts."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

VARIABLE = "REPLACED_CONSTANTS"


def replacing(constants: Mapping[str, float]) -> dict[str, str]:
    """Environment variables that add these, by their dotted names, to what this process's own replace.

    A constant is replaced once its module has run, so what that module derives from it must be named too.
    """
    folders = [str(Path(__file__).parent), *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    return {
        "PYTHONPATH": os.pathsep.join(dict.fromkeys(folders)),
        VARIABLE: json.dumps({**json.loads(os.environ.get(VARIABLE, "{}")), **constants}),
    }
