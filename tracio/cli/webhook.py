"""`tracio webhook`, and the unlisted command by which the server starts its webhook sender."""

import argparse
import json
from typing import Any

from tracio.base.errors import OperatorError
from tracio.cli.options import Commands, add_command, add_group, notify, registry_of
from tracio.control import webhooks


def register(commands: Commands) -> None:
    commands.add_parser("webhooks").set_defaults(run=sender)
    actions = add_group(commands, "webhook", "Send a site's events or decisions to a URL.")
    adding = add_command(actions, "add", add)
    adding.add_argument("site")
    adding.add_argument("url")
    adding.add_argument("--when", metavar="CEL", help="send only what matches, as in 'event.suspect_score > 7'")
    adding.add_argument("--decisions", action="store_true", help="send each decision's answer, in place of events")
    listing = add_command(actions, "list", list_webhooks)
    listing.add_argument("site", nargs="?", help="default: every site")
    removing = add_command(actions, "remove", remove)
    removing.add_argument("site")
    removing.add_argument("id")
    testing = add_command(actions, "test", test)
    testing.add_argument("site")
    testing.add_argument("id", nargs="?", help="default: all of the site's")
    for parser in (adding, listing):
        parser.add_argument("--json", action="store_true", help="print JSON")


def add(arguments: argparse.Namespace) -> None:
    """Add a webhook and print its signing secret."""
    if arguments.when is not None:
        from tracio.webhooks import filters

        filters.check(arguments.when, decisions=arguments.decisions)
    webhook = registry_of(arguments).edit(
        lambda control: webhooks.add_webhook(
            control, arguments.site, arguments.url, arguments.when or "", decisions=arguments.decisions
        )
    )
    if arguments.json:
        print(json.dumps({"id": webhook.id, "secret": webhook.secret}))
        return
    print(f"Added {webhook.id}, which sends {'decisions' if webhook.decisions else 'events'} to {webhook.url}.")
    print(f"  secret  {webhook.secret}  (for checking signatures; shown only now)")


def list_webhooks(arguments: argparse.Namespace) -> None:
    """Show webhooks, and how each fares on this host."""
    import sqlite3

    from tracio.webhooks.queue import DeliveryCounts, read_delivery_counts

    registry = registry_of(arguments, read_only=True)
    control = registry.latest()
    try:
        tallies = read_delivery_counts(registry.settings.directory)
    except sqlite3.Error as error:
        notify(f"the counts are missing, as this host's queue cannot be read: {error}")
        tallies = {}
    found = [
        {"id": each.id, "site": site.name, "url": each.url, "when": each.when or None, "decisions": each.decisions}
        | tallies.get(each.id, DeliveryCounts())._asdict()
        for site in (control.sites if arguments.site is None else [control.site(arguments.site)])
        for each in site.webhooks
    ]
    if arguments.json:
        print(json.dumps(found))
    else:
        print("\n\n".join(map(_as_text, found)) or "There are no webhooks; `tracio webhook add SITE URL` makes one.")


def remove(arguments: argparse.Namespace) -> None:
    """Remove a webhook, with the deliveries that wait for it."""
    registry_of(arguments).edit(lambda control: webhooks.remove_webhook(control.site(arguments.site), arguments.id))
    print(f"Removed {arguments.id}.")


def test(arguments: argparse.Namespace) -> None:
    """Send a signed, made-up sample from here, once, and say whether the receiver took it."""
    from tracio.webhooks.sample import send_sample

    site = registry_of(arguments, read_only=True).latest().site(arguments.site)
    chosen = site.webhooks if arguments.id is None else [webhooks.find_webhook(site, arguments.id)]
    if not chosen:
        raise OperatorError(f"{site.name!r} has no webhooks; `tracio webhook add SITE URL` makes one")
    failures = []
    for webhook in chosen:
        if error := send_sample(webhook):
            failures.append(f"{webhook.id} failed: {error}")
        else:
            print(f"{webhook.id}  delivered")
    if failures:
        raise OperatorError("; ".join(failures))


def sender(_: argparse.Namespace) -> None:
    from tracio.processes.launch import Launch
    from tracio.processes.webhook_sender import run

    run(Launch.receive("webhooks"))


def _as_text(each: dict[str, Any]) -> str:
    rows = {
        "sends": f"{'decisions' if each['decisions'] else 'events'} to {each['url']}",
        "when": each["when"],
        "delivered": f"{each['delivered']:,}",
        "waiting": f"{each['waiting']:,}, in {each['waiting_bytes']:,} bytes",
        "failing": each["last_error"],
        "dropped": each["dropped"] and f"{each['dropped']:,}, as the backlog or the disk was full",
        "expired": each["expired"] and f"{each['expired']:,}, after a day",
        "filter failed": each["filter_failures"]
        and f"{each['filter_failures']:,} times, last with {each['last_filter_error']!r}",
    }
    lines = (f"  {label:<15}{value}" for label, value in rows.items() if value)
    return "\n".join([f"{each['id']}, of {each['site']}", *lines])
