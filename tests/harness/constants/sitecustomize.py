"""Python runs this as it starts, when `replacing` has put this folder on its path."""

import json
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_by_module: dict[str, dict[str, float]] = {}


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        for name, value in _by_module[self.name].items():
            getattr(module, name)  # so that a renamed constant fails the test
            setattr(module, name, value)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if spec := PathFinder.find_spec(name, path) if name in _by_module else None:
            spec.loader = _Loader(name, str(spec.origin))
        return spec


for _dotted, _value in json.loads(os.environ.get("REPLACED_CONSTANTS", "{}")).items():
    _module, _, _name = _dotted.rpartition(".")
    _by_module.setdefault(_module, {})[_name] = _value
sys.meta_path.insert(0, _Finder())
