"""What a request says: its event, its address and its fields."""

import json
from ipaddress import ip_address

from django.conf import settings
from django.http import HttpRequest, RawPostDataException

EVENT_FIELD, EVENT_HEADER = "tracio_event_id", "X-Tracio-Event"
CODE_HEADER = "X-Tracio-Code"


def event_id_of(request: HttpRequest) -> str | None:
    """Empty if the agent failed, and None if no page has tried."""
    return request.headers.get(EVENT_HEADER, request.POST.get(EVENT_FIELD))


def address_of(request: HttpRequest) -> str | None:
    """None rather than a proxy's, under which everyone would be counted together."""
    forwarded = request.headers.get("X-Forwarded-For", "")
    hops = [*filter(None, forwarded.split(",")), request.META.get("REMOTE_ADDR", "")]
    proxies = getattr(settings, "TRACIO_PROXIES", 0)
    try:
        address = ip_address(hops[-1 - proxies].strip())
    except (IndexError, ValueError):
        return None
    return None if forwarded and not proxies and not address.is_global else str(address)


def email_of(request: HttpRequest) -> str:
    if request.POST:
        return request.POST.get("email", "")
    try:
        return str(json.loads(request.body)["email"])
    except (ValueError, LookupError, TypeError, RawPostDataException):
        return ""


def wants_json(request: HttpRequest) -> bool:
    is_ajax = request.headers.get("X-Requested-With") == "XMLHttpRequest"
    return is_ajax or "application/json" in (request.content_type, request.headers.get("Accept", "").partition(",")[0])
