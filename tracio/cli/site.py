"""`tracio site`."""

import argparse
import base64
import json
import sys
from collections.abc import Callable
from typing import Any

from tracio.base.clock import now_ms, utc_text
from tracio.base.errors import OperatorError
from tracio.cli import apply
from tracio.cli.options import Commands, Run, add_command, add_group, registry_of
from tracio.cli.recording import record
from tracio.control import sites
from tracio.control.document import ApiKey, Control, Site
from tracio.control.seal_keys import add_seal_key, seal_keys_of


def register(commands: Commands) -> None:
    actions = add_group(commands, "site", "Manage sites and their keys.")

    def command(name: str, run: Run) -> argparse.ArgumentParser:
        parser = add_command(actions, name, run)
        if run is not list_sites:
            parser.add_argument("name")
        if run not in (revoke_key, remove, grant, revoke):
            parser.add_argument("--json", action="store_true", help="print JSON")
        return parser

    command("add", add).add_argument(
        "--origin", action="append", default=[], help="an allowed origin; repeatable (default: any)"
    )
    command("list", list_sites)
    apply.register(actions)
    _add_settings(command("set", set_settings))
    command("add-key", add_key).add_argument("--read-only", action="store_true", help="it cannot update or erase")
    rotating = command("rotate-key", rotate_key)
    rotating.add_argument("--key", metavar="ID", help="the key to replace (default: all that can write)")
    sealing = command("seal-key", seal_key).add_mutually_exclusive_group()
    sealing.add_argument("--remove", action="store_true", help="stop sealing, and forget the site's seal keys")
    for parser in (rotating, sealing):
        parser.add_argument(
            "--overlap-hours", type=float, default=sites.DEFAULT_OVERLAP_HOURS, metavar="N", help="default: %(default)s"
        )
    granting = command("grant", grant)
    for parser in (granting, command("revoke", revoke)):
        parser.add_argument("person", help="as the sign-in proxy names them, such as an email address")
    granting.add_argument("role", type=str.lower, choices=sites.ROLES)
    command("revoke-key", revoke_key).add_argument("key", metavar="ID")
    command("remove", remove).add_argument("--yes", action="store_true", help="confirm that its data is to be deleted")


def _add_settings(parser: argparse.ArgumentParser) -> None:
    origins, switch = parser.add_mutually_exclusive_group(), argparse.BooleanOptionalAction
    origins.add_argument(
        "--origin", dest="origins", action="append", metavar="ORIGIN", help="replaces the list; repeatable"
    )
    origins.add_argument("--any-origin", dest="origins", action="store_const", const=[], help="empties the list")
    parser.add_argument("--threshold", metavar="P", help="the probability above which a visit is matched, or `default`")
    parser.add_argument("--retention-days", metavar="DAYS", help="how long events are kept")
    parser.add_argument("--hide-result", action=switch, help="tell the browser only the event_id")
    parser.add_argument("--truncate-addresses", action=switch, help="store only an address's /24 or /48")
    parser.add_argument("--keep-urls", action=switch, help="store URLs whole, with any secret that they hold")
    parser.add_argument("--cookie-domain", metavar="DOMAIN", help="also keep the token in a cookie; '' for none")
    parser.add_argument(
        "--deep-probes", action=switch, help="also the probes that may write to the console or need a looser CSP"
    )
    parser.add_argument("--show-risk", action=switch, help="tell the browser its score and findings")
    parser.add_argument(
        "--points", action="append", metavar="CODE=N", help="a finding's points, or CODE=default; repeatable"
    )
    parser.add_argument("--event-lifetime-s", metavar="SECONDS", help="how long an event is good for a decision")
    parser.add_argument("--pair-days", metavar="DAYS", help="how long pairs and trust last after their latest use")
    parser.add_argument(
        "--trust-action",
        dest="trust_actions",
        action="extend",
        nargs="+",
        metavar="ACTION",
        help="replaces the actions whose allow trusts a new device; '' for none",
    )
    parser.add_argument("--no-event", metavar="DECISION", help="the least for a missing event: allow, review or block")
    parser.add_argument(
        "--sure-confidence", metavar="P", help="a match under this is a guess, and a list alone cannot block it"
    )


def add(arguments: argparse.Namespace) -> None:
    """Add a site and print its keys."""
    site, secret_key = registry_of(arguments, may_create=True).edit(
        lambda control: sites.add_site(control, arguments.name, arguments.origin)
    )
    if arguments.json:
        print(json.dumps({"name": site.name, "public_key": site.public_key, "secret_key": secret_key}))
        return
    print(f"Added {site.name}, for {sites.describe_origins(site)}.")
    print(f"  public key  {site.public_key}  (for the page)")
    print(f"  secret key  {secret_key}  (for the backend; shown only now)")


def list_sites(arguments: argparse.Namespace) -> None:
    """Show every site's settings and the IDs of its keys."""
    found = registry_of(arguments, read_only=True).latest().sites
    if arguments.json:
        print(json.dumps([_as_json(site) for site in found]))
    else:
        print("\n\n".join(map(_as_text, found)) or "There are no sites; `tracio site add NAME` makes one.")


def set_settings(arguments: argparse.Namespace) -> None:
    """Change a site's origins or settings. A running server follows within seconds."""
    given = {
        name: read(typed) for name, read in sites.SETTINGS.items() if (typed := getattr(arguments, name)) is not None
    }
    if not given:
        raise OperatorError("give a setting to change; `tracio site set --help` lists them")
    if arguments.name == sites.DEMO_SITE and given.get("origins") == []:
        raise OperatorError("the demo site cannot accept any origin; name some with --origin, or add a site")

    def change(control: Control) -> Site:
        site = control.site(arguments.name)
        for name, value in given.items():
            setattr(site, name, sites.with_points(site, value) if name == "points" else value)
        return site

    site = registry_of(arguments).edit(change)
    print(json.dumps(_as_json(site)) if arguments.json else _as_text(site))


def add_key(arguments: argparse.Namespace) -> None:
    """Add a secret key to a site."""
    _issue(arguments, lambda site: sites.add_key(site, read_only=arguments.read_only))


def rotate_key(arguments: argparse.Namespace) -> None:
    """Make a new secret key. The old one keeps working for the overlap."""
    _issue(arguments, lambda site: sites.rotate_key(site, arguments.overlap_hours, arguments.key))


def revoke_key(arguments: argparse.Namespace) -> None:
    """End a secret key now, and the dashboard sessions that it opened."""

    def end(control: Control) -> None:
        site = control.site(arguments.name)
        site.api_keys.remove(sites.find_key(site, arguments.key))

    registry_of(arguments).edit(end)
    print(f"Revoked key {arguments.key}.")


def grant(arguments: argparse.Namespace) -> None:
    """Let a person whom the sign-in proxy names look at a site's dashboard, or also act there."""
    person, role = arguments.person, arguments.role
    registry_of(arguments).edit(lambda control: sites.set_role(control.site(arguments.name), person, role))
    record(arguments, arguments.name, f"make {role}", [("person", person)])
    print(f"{person} is now {'an' if role == 'analyst' else 'a'} {role} of {arguments.name}.")


def revoke(arguments: argparse.Namespace) -> None:
    """Take a person's role on a site away."""
    registry_of(arguments).edit(lambda control: sites.set_role(control.site(arguments.name), arguments.person, None))
    record(arguments, arguments.name, "revoke role", [("person", arguments.person)])
    print(f"{arguments.person} has no role on {arguments.name}.")


def seal_key(arguments: argparse.Namespace) -> None:
    """Make a key for sealed results. An earlier one stays in use for the overlap, while backends learn the new."""
    registry = registry_of(arguments)
    if arguments.remove:
        registry.edit(lambda control: setattr(control.site(arguments.name), "seal_keys", []))
        print(json.dumps({"key": None}) if arguments.json else f"{arguments.name} no longer seals its results.")
        return
    new = registry.edit(lambda control: add_seal_key(control.site(arguments.name), arguments.overlap_hours))
    key = base64.b64encode(new.key).decode()
    if arguments.json:
        print(json.dumps({"key": key, "starts_at": new.starts_at}))
        return
    print(f"The seal key of {arguments.name}, shown only now: {key}")
    if new.starts_at > now_ms():
        print(f"The old key seals until {utc_text(new.starts_at)}. Give your backends both before then.")


def remove(arguments: argparse.Namespace) -> None:
    """Remove a site, with its profiles and its events."""
    from tracio.base.disk import make_room_to_erase
    from tracio.privacy.sites import delete_keys, removal_of
    from tracio.stores.journal.erasures import ErasureLog
    from tracio.stores.journal.stream import announce

    registry = registry_of(arguments)
    site = registry.latest().site(arguments.name)
    if not arguments.yes:
        raise OperatorError(f"this deletes all of {site.name!r}'s profiles and events for good; add --yes to go on")

    def drop(control: Control) -> None:
        control.sites = [other for other in control.sites if other.id != site.id]

    erasures = ErasureLog(registry.settings.directory)  # first, so that no site goes whose removal cannot be logged
    registry.edit(drop)
    control = registry.vault.current()
    make_room_to_erase(registry.settings.directory)
    reached = announce(registry, erasures.add([removal_of(site.id)]))
    delete_keys(registry.nodes, control, site.id)
    print(f"Removed {site.name}. The server deletes the rest of its data {'now' if reached else 'when it next runs'}.")
    if own_nodes := control.layout.dedicated.get(site.id):
        print(f"Its own nodes stay until `tracio ring remove`: {', '.join(own_nodes)}", file=sys.stderr)


def _issue(arguments: argparse.Namespace, make: Callable[[Site], tuple[ApiKey, str]]) -> None:
    registry = registry_of(arguments)
    key, secret_key = registry.edit(lambda control: make(control.site(arguments.name)))
    if arguments.json:
        print(json.dumps({"name": arguments.name, "id": key.id, "read_only": key.read_only, "secret_key": secret_key}))
        return
    print(_as_text(registry.vault.current().site(arguments.name)))
    print(f"\nThe secret of key {key.id}, shown only now: {secret_key}")


def _as_json(site: Site) -> dict[str, Any]:
    keys = [
        {"id": key.id, "read_only": key.read_only, "created_at": key.created_at, "expires_at": key.expires_at}
        for key in site.api_keys
        if key.is_live
    ]
    settings = {name: getattr(site, name) for name in sites.SETTINGS}
    seal_keys = [{"starts_at": key.starts_at} for key in seal_keys_of(site)]
    access = {"keys": keys, "seal_keys": seal_keys, "people": site.people}
    return {"name": site.name, "public_key": site.public_key, **settings, **access}


def _as_text(site: Site) -> str:
    rows = [
        ("public key", site.public_key),
        ("origins", sites.describe_origins(site)),
        ("threshold", site.threshold or "default"),
        ("retention", f"{site.retention_days} days"),
        ("browser sees", "the event_id only" if site.hide_result else "the result"),
        ("risk", "shown to the browser" if site.show_risk else "hidden from the browser"),
        ("probes", "deep" if site.deep_probes else "default"),
        ("points", ", ".join(f"{code}={points}" for code, points in site.points.items()) or "default"),
        ("event lifetime", f"{site.event_lifetime_s} seconds"),
        ("sure from", site.sure_confidence),
        ("pairs last", f"{site.pair_days} days"),
        ("trust from", ", ".join(site.trust_actions) or "no action"),
        ("no event", site.no_event),
        ("addresses", "truncated" if site.truncate_addresses else "whole"),
        ("URLs", "whole" if site.keep_urls else "masked"),
        ("cookie domain", site.cookie_domain or "none"),
        *(("seal key", f"from {utc_text(key.starts_at)}") for key in seal_keys_of(site)),
        *((f"key {key.id}", _about(key)) for key in site.api_keys if key.is_live),
        *((role, person) for person, role in site.people.items()),
    ]
    return "\n".join([site.name, *(f"  {label:<15}{value}" for label, value in rows)])


def _about(key: ApiKey) -> str:
    rights = "read-only" if key.read_only else "read and write"
    if key.expires_at is None:
        return rights
    return f"{rights}, until {utc_text(key.expires_at)}"
