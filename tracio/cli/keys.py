"""`tracio keys`."""

import argparse

from tracio._core.base.limits import TOKEN_LIFETIME_DAYS
from tracio.base.clock import DAY_MS, now_ms
from tracio.base.errors import OperatorError
from tracio.cli.options import Commands, add_command, add_group, registry_of
from tracio.control.document import Control, ServerKey

MAX_KEYS = 500


def register(commands: Commands) -> None:
    parser = add_command(add_group(commands, "keys", "Manage the server's own keys."), "rotate", rotate)
    parser.add_argument(
        "--revoke", action="store_true", help="after a leak: drop the old keys, so every browser starts without a token"
    )


def rotate(arguments: argparse.Namespace) -> None:
    """Make new keys for key agreement and tokens. Old tokens and cached agents keep working."""
    from tracio.stores.redis.leases import await_hosts

    registry, key = registry_of(arguments, may_create=True), ServerKey.generate()

    def introduce(control: Control) -> None:
        # A key is needed until the last token that it sealed has expired, which is counted from its successor's birth.
        oldest_ms = now_ms() - TOKEN_LIFETIME_DAYS * DAY_MS
        *earlier, current = control.keys
        needed = [
            old for old, successor in zip(earlier, control.keys[1:], strict=True) if successor.created_at > oldest_ms
        ]
        if len(needed) >= MAX_KEYS and not arguments.revoke:
            raise OperatorError(f"{MAX_KEYS} old keys are still in use; rotate less often, or use --revoke")
        control.keys = [*needed, key, current]

    def adopt(control: Control) -> None:
        control.keys = [*(old for old in control.keys if old != key and not arguments.revoke), key]

    # Every host must be able to open the new key's tokens before any host issues one.
    registry.edit(introduce)
    await_hosts(registry, registry.vault.current(), lambda *_: None, is_strict=False)
    registry.edit(adopt)
    print(f"The server's key is now {key.id}.")
