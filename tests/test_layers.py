"""The layout of docs/architecture.md: each layer imports only those before it, and no modules import in a circle."""

import graphlib
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    f"tracio.{name}"
    for name in """
    _core.base _core.crypto _core.events _core.signals _core.risk _core.redis _core.identity _core.server
    signals envelope client __init__
    base migrations.m0001_control control stores.journal stores.redis stores.clickhouse identity addresses
    events.ingest events.query events.shapes events.present events
    decisions.shapes decisions.given_facts decisions.mailboxes decisions.values decisions.rules
    decisions.lists decisions privacy webhooks migrations demo agent processes upkeep cli __main__
    """.split()  # noqa: SIM905
]
IMPORT = re.compile(r"^ *(?:from (\S+) c?import (\([^)]*\)|.*)|c?import (tracio\S*))", re.MULTILINE)


def sources():
    """Each module's texts by its name: a compiled one has up to three."""
    modules = {}
    for path in [*ROOT.glob("tracio/**/*"), *ROOT.glob("cext/**/*")]:
        if path.suffix in (".py", ".pyx", ".pxd", ".pyi") and "_core" not in path.parts[len(ROOT.parts) :]:
            name = ".".join(path.relative_to(ROOT).with_suffix("").parts).replace("cext", "tracio._core", 1)
            modules[name] = modules.get(name, "") + path.read_text()
    return modules


def imports(modules):
    """What each module imports of the project, wherever in its text."""
    graph = {name: set() for name in modules}
    for name, text in modules.items():
        for origin, names, plain in IMPORT.findall(text):
            base = resolve_name(origin or plain, name.rpartition(".")[0])
            for each in re.findall(r"\w+", re.sub(r" as \w+|#.*", "", names)) or ["__init__"]:
                targets = (f"{base}.{each}", base, f"{base}.__init__")
                graph[name].update([target for target in targets if target in modules][:1])
    return graph


def layer_of(module):
    module = module.replace("_core.decisions.entries", "decisions.lists")  # the compiled part of the lists
    module = module.replace("_core.decisions", "decisions")  # they are one layer, part of which is compiled
    found = [number for number, layer in enumerate(LAYERS) if f"{module}.".startswith(f"{layer}.")]
    assert found, f"{module} is in no layer"
    return found[0]


def violations(modules):
    graph = imports(modules)
    graphlib.TopologicalSorter(graph).prepare()
    return [(name, used) for name, uses in graph.items() for used in uses if layer_of(used) > layer_of(name)]


def test_imports_point_one_way():
    assert violations(sources()) == []


@pytest.mark.parametrize(
    ("module", "line", "used"),
    [
        ("tracio._core.signals.fields", "from tracio.base.errors import OperatorError", "tracio.base.errors"),
        ("tracio._core.events.row", "from ..redis.ring cimport (\n    Ring,\n)", "tracio._core.redis.ring"),
        ("tracio.events.ingest.writer", "    from tracio.events.query import together", "tracio.events.query.together"),
    ],
)
def test_an_import_from_a_later_layer_is_found(module, line, used):
    modules = sources()
    modules[module] += f"\n{line}\n"
    assert violations(modules) == [(module, used)]


def test_a_circle_is_found():
    modules = sources()
    modules["tracio.stores.clickhouse.database"] += "\nimport tracio.stores.clickhouse.server\n"
    with pytest.raises(graphlib.CycleError):
        violations(modules)
