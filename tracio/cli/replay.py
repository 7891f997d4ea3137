"""`tracio replay`, and the flags that the commands on recorded visits share."""

import argparse
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

from tracio.base.errors import OperatorError
from tracio.cli.options import Commands, Run, add_command, settings_of

if TYPE_CHECKING:
    from tracio.identity.weights import Weights


def register(commands: Commands) -> None:
    add_recording_command(commands, "replay", replay)


def add_recording_command(commands: Commands, name: str, run: Run) -> argparse.ArgumentParser:
    parser = add_command(commands, name, run, ("data_dir", "weights", "idle_days"))
    parser.add_argument("file", metavar="FILE", help="visits as JSON Lines, plain or gzipped; - for standard input")
    parser.add_argument("--threshold", type=probability, metavar="P", help="match at this confidence or above")
    return parser


def probability(text: str) -> float:
    if not 0 < float(text) <= 1:
        raise argparse.ArgumentTypeError("must be above 0 and at most 1")
    return float(text)


def weights_of(arguments: argparse.Namespace) -> "Weights":
    from tracio.identity.weights import load_weights

    weights = load_weights(settings_of(arguments).weights)
    weights.threshold = arguments.threshold or weights.threshold
    return weights


@contextmanager
def open_recording(name: str) -> Iterator[IO[bytes]]:
    """The file's bytes, behind a progress bar if standard error is a terminal."""
    from tqdm import tqdm

    try:
        file = io.FileIO(sys.stdin.fileno() if name == "-" else Path(name), closefd=name != "-")
    except OSError as error:
        raise OperatorError(f"cannot read {name}: {error.strerror}") from None
    size = os.fstat(file.fileno()).st_size or None

    class Counted(io.RawIOBase):
        def readable(self) -> bool:
            return True

        def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
            count = file.readinto(buffer) or 0
            bar.update(count)
            return count

    with file, tqdm(total=size, unit="B", unit_scale=True, leave=False, disable=None) as bar:
        yield io.BufferedReader(Counted())


def replay(arguments: argparse.Namespace) -> None:
    """Identify recorded visits on a temporary store, and print one result for each."""
    from tracio.identity.replay import replay
    from tracio.identity.visits import read_visits

    write, weights = sys.stdout.buffer.write, weights_of(arguments)
    with open_recording(arguments.file) as file:
        replay(
            read_visits(file), lambda _, answer, __: write(answer + b"\n"), weights, settings_of(arguments).idle_days
        )
    sys.stdout.flush()
