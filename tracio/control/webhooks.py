"""A site's webhooks, as the control document holds them."""

import secrets

from tracio.base.errors import OperatorError
from tracio.control.document import Control, Site, Webhook
from tracio.control.urls import check_web_url

MAX_WEBHOOKS_PER_SITE = 20
MAX_WEBHOOKS = 500
MAX_URL_LENGTH = 2_048


def has_webhooks(control: Control) -> bool:
    return any(site.webhooks for site in control.sites)


def add_webhook(control: Control, site_name: str, url: str, when: str = "", *, decisions: bool = False) -> Webhook:
    """`when` must have been checked."""
    site, url = control.site(site_name), url.strip()
    check_web_url(url)
    if len(url) > MAX_URL_LENGTH:
        raise OperatorError(f"a webhook's URL can have {MAX_URL_LENGTH:,} characters")
    if len(site.webhooks) >= MAX_WEBHOOKS_PER_SITE:
        raise OperatorError(f"a site can have {MAX_WEBHOOKS_PER_SITE} webhooks; remove one first")
    if sum(len(each.webhooks) for each in control.sites) >= MAX_WEBHOOKS:
        raise OperatorError(f"all sites together can have {MAX_WEBHOOKS} webhooks; remove one first")
    webhook = Webhook(f"wh_{secrets.token_hex(6)}", url, f"whsec_{secrets.token_hex(24)}", when, decisions)
    site.webhooks.append(webhook)
    return webhook


def find_webhook(site: Site, webhook_id: str) -> Webhook:
    for webhook in site.webhooks:
        if webhook.id == webhook_id:
            return webhook
    raise OperatorError(f"{site.name!r} has no webhook with that ID; `tracio webhook list` shows them")


def remove_webhook(site: Site, webhook_id: str) -> None:
    site.webhooks.remove(find_webhook(site, webhook_id))
