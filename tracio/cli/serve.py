"""`tracio serve`, and the unlisted commands by which it starts its children."""

import argparse

from tracio.cli.options import Commands, add_command, notify, settings_of
from tracio.control.settings import NAMES


def register(commands: Commands) -> None:
    add_command(commands, "serve", serve, NAMES)
    commands.add_parser("worker").set_defaults(run=worker)
    commands.add_parser("decider").set_defaults(run=decider)
    commands.add_parser("admin").set_defaults(run=admin)


def serve(arguments: argparse.Namespace) -> None:
    """Run the server."""
    from tracio.processes.supervisor import main

    main.serve(settings_of(arguments), notify)


def worker(_: argparse.Namespace) -> None:
    from tracio.processes.launch import Launch
    from tracio.processes.worker import main

    main.run(Launch.receive("worker"))


def decider(_: argparse.Namespace) -> None:
    from tracio.processes.decider import main
    from tracio.processes.launch import Launch

    main.run(Launch.receive("decider"))


def admin(_: argparse.Namespace) -> None:
    from tracio.processes.admin import main
    from tracio.processes.launch import Launch

    main.run(Launch.receive("admin"))
