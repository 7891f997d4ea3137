"""Makes the control document agree with a file of sites. What the file leaves out stays as it is."""

import json
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec

from tracio.base.errors import OperatorError
from tracio.cli.site_file.file import DeclaredSite, DeclaredWebhook
from tracio.control import sites, webhooks
from tracio.control.document import ApiKey, Control, Site, Webhook
from tracio.decisions.rules import stored

KEY_ID = "file"  # of the secret key that `secret_key_file` gives


class SiteChange(NamedTuple):
    site: str
    text: str
    secret: str = ""  # made just now, and to be shown once


def apply(control: Control, declared: list[DeclaredSite]) -> list[SiteChange]:
    changes: list[SiteChange] = []
    for wanted in declared:
        try:
            changes += _apply_site(control, wanted)
        except OperatorError as error:
            raise OperatorError(f"site {wanted.name!r}: {error}") from None
    return changes


def _apply_site(control: Control, wanted: DeclaredSite) -> Iterator[SiteChange]:
    if all(site.name != wanted.name for site in control.sites):
        yield _add(control, wanted)
    site = control.site(wanted.name)
    if wanted.public_key not in (None, site.public_key):
        raise OperatorError(f"its public key is {site.public_key}, and cannot change")
    if wanted.secret_key is not None:
        yield from _set_secret_key(control, site, wanted.secret_key)
    for name, value in wanted.settings.items():
        if (old := getattr(site, name)) != value:
            setattr(site, name, value)
            yield SiteChange(site.name, f"{name}: {json.dumps(old)} to {json.dumps(value)}")
    if wanted.people is not None:
        yield from _set_people(site, wanted.people)
    if wanted.rules not in (None, site.rules):
        stored.store(control, site.name, wanted.rules or "")
        yield SiteChange(site.name, "rules set" if wanted.rules else "rules cleared")
    if wanted.webhooks is not None:
        yield from _set_webhooks(control, site, wanted.webhooks)


def _add(control: Control, wanted: DeclaredSite) -> SiteChange:
    if any(other.public_key == wanted.public_key for other in control.sites):
        raise OperatorError("another site has that public key")
    site, secret_key = sites.add_site(control, wanted.name)
    site.public_key = wanted.public_key or site.public_key
    if wanted.secret_key is not None:
        site.api_keys, secret_key = [], ""
    return SiteChange(site.name, f"added, with the public key {site.public_key}", secret_key)


def _set_secret_key(control: Control, site: Site, secret_key: str) -> Iterator[SiteChange]:
    """The file's last key goes on working for a while, as after `rotate-key`."""
    digest = ApiKey.digest_of(secret_key)
    owners = [(each, key) for each in control.sites for key in each.api_keys if key.digest == digest]
    if any(owner is not site for owner, _ in owners):
        raise OperatorError("another site has that secret key")
    if any(key.expires_at is None for _, key in owners):
        return
    site.api_keys = [key for key in site.api_keys if key.digest != digest]
    end = sites.overlap_end(sites.DEFAULT_OVERLAP_HOURS)
    for old in (key for key in site.api_keys if key.id.startswith(KEY_ID)):
        old.expires_at = old.expires_at or end
    key, _ = sites.add_key(site)
    key.id, key.digest = KEY_ID + key.id, digest
    yield SiteChange(site.name, "secret key taken from its file")


def _set_people(site: Site, people: dict[str, str]) -> Iterator[SiteChange]:
    before, site.people = site.people, {}
    for person, role in people.items():
        if role.lower() not in sites.ROLES:
            raise OperatorError(f"the role of {person!r} is one of {', '.join(sites.ROLES)}, not {role!r}")
        sites.set_role(site, person, role.lower())
    for person in sorted(before | site.people):
        if before.get(person) != site.people.get(person):
            yield SiteChange(site.name, f"role of {person}: {site.people.get(person, 'none')}")


def _set_webhooks(
    control: Control, site: Site, wanted: list[tuple[DeclaredWebhook, str | None]]
) -> Iterator[SiteChange]:
    """One with the same URL and kind keeps its ID, and so the deliveries that wait for it."""
    before, site.webhooks = {(each.url, each.decisions): each for each in site.webhooks}, []
    for declared, secret in wanted:
        made = webhooks.add_webhook(control, site.name, declared.url, declared.when, decisions=declared.decisions)
        old = before.pop((made.url, made.decisions), None)
        new = msgspec.structs.replace(old or made, when=made.when, secret=secret or (old or made).secret)
        site.webhooks[-1] = new
        if new != old:
            text = f"{_named(new)} {'changed' if old else 'added'}"
            yield SiteChange(site.name, text, "" if old or secret else new.secret)
    yield from (SiteChange(site.name, f"{_named(each)} removed") for each in before.values())


def _named(webhook: Webhook) -> str:
    """Without the URL's path, which may be a secret, since a deployment's output is often kept."""
    return f"webhook to {urlsplit(webhook.url).netloc}"
