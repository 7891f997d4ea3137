"""The `tracio` command. Each subcommand imports what it needs when it runs, so that --help is instant."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from tracio import __version__
from tracio.base.errors import OperatorError
from tracio.cli import (
    accounts,
    compare,
    demo,
    ipdata,
    keys,
    labelled,
    lists,
    migrate,
    replay,
    ring,
    rules,
    serve,
    site,
    upkeep,
    webhook,
)
from tracio.cli.environment import prepare_environment

COMMANDS = (
    *(serve, demo, site, rules, lists, accounts, webhook),
    *(ring, keys, ipdata, replay, labelled, compare, migrate, upkeep),
)
YOUNG_OBJECTS = 20_000  # between collections; with the default of 700 they take a tenth of a start


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # or the interpreter searches every module for garbage as it ends
    prepare_environment()
    parser = argparse.ArgumentParser(prog="tracio", description="Self-hosted device identification.")
    parser.add_argument("--version", action="version", version=f"tracio {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        command.register(commands)
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the locale cannot spell
    try:
        return int(arguments.run(arguments) or 0)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (OperatorError, OSError) as error:
        print(f"tracio: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
