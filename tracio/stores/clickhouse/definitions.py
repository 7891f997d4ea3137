"""Guards the embedded store's table definitions while a migration changes them.

On a full disk ClickHouse replaces a definition by an empty file and reports success, and the store never opens again.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_FILES = "metadata/tracio/*.sql"
_KEPT, _KEEPING = ".definitions", ".definitions-unfinished"


class DefinitionLost(Exception):
    """The files are as before, but the engine remembers the change, so its process must start again."""


@contextmanager
def guarded(store: Path) -> Iterator[None]:
    shutil.rmtree(store / _KEEPING, ignore_errors=True)
    (store / _KEEPING).mkdir()
    for path in store.glob(_FILES):
        os.link(path, store / _KEEPING / path.name)
    (store / _KEEPING).rename(store / _KEPT)
    try:
        yield
    finally:
        if restore(store):
            raise DefinitionLost("the disk filled up during a migration, which will run again")


def restore(store: Path) -> bool:
    """Undoes what the last guarded statement emptied, if anything. This takes no room."""
    if not (kept := store / _KEPT).exists():
        return False
    emptied = [path for path in store.glob(_FILES) if not path.stat().st_size]
    for path in emptied:
        if (kept / path.name).exists():
            (kept / path.name).replace(path)
        else:
            path.unlink()
    shutil.rmtree(kept.replace(store / _KEEPING))
    return bool(emptied)
