"""`tracio demo`."""

import argparse

from tracio.base.errors import OperatorError
from tracio.cli.options import SHARED_STATE, Commands, add_command, add_group, registry_of

FOLLOW_S = 2.0  # by then a server has read the control document


def register(commands: Commands) -> None:
    actions = add_group(commands, "demo", "Try tracio on simulated traffic.")
    add_command(actions, "seed", seed, [*SHARED_STATE, "host", "port", "admin_host", "admin_port"])


def seed(arguments: argparse.Namespace) -> None:
    """Send the running server simulated visits and decisions for the demo site, with rings of accounts among them."""
    import time
    from urllib.parse import quote

    from tracio._core.events.row import ROW_FORMAT
    from tracio.base.clock import now_ms
    from tracio.base.directory_lock import running_server
    from tracio.control import sites
    from tracio.control.document import ApiKey, Control, Site
    from tracio.decisions.rules.stored import starter_text, store
    from tracio.demo.past import past_rows
    from tracio.demo.seed import FIRST_OF_RING, Shop, before_rules, under_rules
    from tracio.events.ingest.batch import Batch
    from tracio.events.ingest.spool import Spool
    from tracio.processes.admin.dashboard.sessions import ticket_for
    from tracio.processes.supervisor.ports import local_url
    from tracio_client import ApiError, Backend

    def prepare(control: Control) -> tuple[Site, ApiKey, str]:
        site = next((each for each in control.sites if each.name == sites.DEMO_SITE), None)
        site = site or sites.add_demo_site(control)
        return site, *sites.add_key(site)

    registry = registry_of(arguments)
    settings = registry.settings
    if not running_server(settings.directory):
        raise OperatorError(f"no server runs on {settings.directory}; start one with `tracio serve` or `make run`")
    public, admin = local_url(settings.host, settings.port), local_url(settings.admin_host, settings.admin_port)
    site, key, secret_key = registry.edit(prepare)
    time.sleep(FOLLOW_S)
    try:
        with Backend(admin, secret_key, on_outage="block", timeout=30) as backend:
            past = past_rows(site.id, now_ms())
            Spool(settings.directory).add(Batch.of(past, ROW_FORMAT))
            shop = Shop(public, site.public_key, backend)
            for visit in before_rules():
                shop.receive(visit)
            if not site.rules:
                registry.edit(lambda control: store(control, site.name, starter_text()))
            for visit in under_rules():
                shop.receive(visit)
    except (OSError, ApiError) as error:
        raise OperatorError(f"{public} or {admin} failed: {error}; give the server's --port and --admin-port") from None
    counts, link = shop.counts, f"{admin}/login?ticket={ticket_for(site, key)}"
    print(f"Sent {counts['visits']} simulated visits to {site.name}, and {len(past):,} for the past week.", end=" ")
    print(f"Decisions: {counts['allow']} allow, {counts['review']} review, {counts['block']} block.")
    print(f"  the rings   {link}&next={quote('/rings', safe='')}  (signs you in, for 12 hours)")
    print(f"  one account {FIRST_OF_RING}\n  secret key  {secret_key}  (shown only now)")
