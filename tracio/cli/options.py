"""Flags made from the settings, and what every subcommand shares."""

import argparse
import sys
import typing
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeAlias

import msgspec

from tracio.control import settings
from tracio.control.settings import Settings

if TYPE_CHECKING:
    from tracio.control.registry import Registry

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
Run = Callable[[argparse.Namespace], int | None]

# Enough to find the control document.
SHARED_STATE = ("data_dir", "secret_file", "secret", "redis", "redis_cluster")
_HINTS, _DEFAULTS = typing.get_type_hints(Settings, include_extras=True), Settings()


def add_command(
    commands: Commands, name: str, run: Run, setting_names: Iterable[str] = SHARED_STATE
) -> argparse.ArgumentParser:
    """A subcommand that `run` carries out and its docstring describes."""
    about = (run.__doc__ or "").strip()
    parser = commands.add_parser(name, help=about.partition("\n")[0], description=about)
    parser.set_defaults(run=run)
    group = parser.add_argument_group("settings", "Each is also a TRACIO_* variable and a key in the TOML file.")
    group.add_argument("--config", metavar="FILE", help="the TOML file")
    for setting in setting_names:
        meta: msgspec.Meta = _HINTS[setting].__metadata__[-1]
        default = getattr(_DEFAULTS, setting)
        group.add_argument(
            f"--{setting.replace('_', '-')}",
            action="append" if setting in settings.LISTS else "store",
            metavar=meta.title,
            help=f"{meta.description} (default: {default})".replace("%", "%%") if default else meta.description,
        )
    return parser


def add_group(commands: Commands, name: str, about: str) -> Commands:
    return commands.add_parser(name, help=about, description=about).add_subparsers(required=True, metavar="ACTION")


def settings_of(arguments: argparse.Namespace) -> Settings:
    return settings.load(vars(arguments), arguments.config)


def notify(text: str) -> None:
    print(f"tracio: {text}", file=sys.stderr, flush=True)


def registry_of(arguments: argparse.Namespace, *, read_only: bool = False, may_create: bool = False) -> "Registry":
    """A command that can only change what exists leaves an unused data directory as it is."""
    from tracio.control.registry import Registry
    from tracio.control.vault import holds_deployment
    from tracio.migrations.upgrade import upgrade

    given = settings_of(arguments)
    if not (may_create or given.redis or given.redis_cluster or holds_deployment(given.directory)):
        notify(f"{given.directory} holds no deployment yet; is that the right --data-dir?")
        read_only = True
    if not read_only:
        upgrade(given)
    return Registry(given, read_only=read_only, notify=notify)
