"""What `tracio doctor` says about the journal. It changes nothing, and may run beside the server."""

import sqlite3
from pathlib import Path

from tracio.base.errors import OperatorError
from tracio.base.formats import Format
from tracio.stores.journal import index, opening
from tracio.stores.journal.rows import FILE, SQL, Damaged, connect, format_of, is_damage, state_of, verify
from tracio.upkeep.diagnosis import Diagnosis

ENTRIES_PER_READ = 5_000  # writers get their turn in between
INDEX_TRIES = 3  # a write may be under way


def check_journal(directory: Path) -> list[Diagnosis]:
    if not (directory / FILE).exists() and not opening.is_used(directory):
        return []
    try:
        with connect(directory, opening.WAIT_S, "ro") as db:
            found = _examine(directory, db)
    except OperatorError as error:
        found = [Diagnosis("error", "journal", str(error))]
    except (sqlite3.Error, UnicodeDecodeError, OSError) as error:
        remedy = f"move it away if it is there, and the server rebuilds it from Redis; {_LOST}"
        found = [
            Diagnosis(
                "error", "journal", f"{FILE} cannot be read: {error}" + (f"; {remedy}" if is_damage(error) else "")
            )
        ]
    if (directory / opening.SET_ASIDE).exists():
        found.append(
            Diagnosis("ok", "journal", f"a damaged journal was set aside; {_LOST}, then delete {opening.SET_ASIDE}")
        )
    return found


_LOST = "what Redis and the other hosts lack is lost, so repeat recent erasures if Redis was emptied or down"


def _examine(directory: Path, db: sqlite3.Connection) -> list[Diagnosis]:
    version = format_of(db, directory)
    (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise Damaged(" ".join(verdict.split()))
    if version < Format.ERASURE_LOG.version:
        return [Diagnosis("ok", "journal", f"{FILE} has an earlier format, which the next start upgrades")]
    seq = 0
    while True:
        with db:
            db.execute("BEGIN")
            if not (seq := verify(db, seq, ENTRIES_PER_READ)):
                break
    found = []
    if state_of(db).is_rebuilding:
        found.append(
            Diagnosis(
                "error", "journal", f"{FILE} was lost and is not yet rebuilt; that needs the server and Redis to run"
            )
        )
    table = index.Index(directory)
    if not table.path.exists():  # as after a restore
        found.append(
            Diagnosis("ok", "journal", f"{index.FILE} is missing; the server rebuilds it, and nothing is lost")
        )
    elif all(table.verified(state_of(db)) is None for _ in range(INDEX_TRIES)):
        found.append(
            Diagnosis(
                "error", "journal", f"{index.FILE} is damaged or stale; delete it or restart, and it is rebuilt whole"
            )
        )
    return found or [
        Diagnosis("ok", "journal", f"the journal is whole; entries: {db.execute(SQL['count']).fetchone()[0]:,}")
    ]
