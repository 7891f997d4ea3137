"""A login that waits for its second factor. A project's own view for that needs `held_login` and `release`."""

import time
from typing import Any, NamedTuple

from django.conf import settings
from django.contrib import auth, messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import redirect, resolve_url
from django.utils.crypto import constant_time_compare

from tracio_client.django import codes, conf, logins, replies, with_allauth
from tracio_client.django.incoming import wants_json
from tracio_client.django.state import Check, state_of

LIFETIME_S = 1_200
_KEY = "tracio_held"


class HeldLogin(NamedTuple):
    user: Any
    action: str  # "signup" if the account has not passed its first review, or else "login"


def held_login(request: HttpRequest) -> HeldLogin | None:
    user = _held_user(request)
    return HeldLogin(user, Check(*check).action) if user and (check := request.session[_KEY]["check"]) else None


def release(request: HttpRequest) -> HttpResponse:
    """The person has passed: trusts their browser, logs them in, and sends them where they were going."""
    if not (login := held_login(request)):
        return redirect(settings.LOGIN_URL)
    return _log_in(request, login.user, logins.confirm(login.user, Check(*request.session[_KEY]["check"])))


def hold(request: HttpRequest, withheld: dict[str, Any], response: HttpResponseBase) -> HttpResponse:
    """Of the view's answer, only its redirect and its messages are kept for later. It might hold a token."""
    queued = [(each.level, str(each.message), each.extra_tags) for each in messages.get_messages(request)]
    destination = response.get("Location") or resolve_url(settings.LOGIN_REDIRECT_URL)
    request.session[_KEY] = withheld | {"next": destination, "messages": queued, "at": time.time()}
    return _challenge(request) if withheld["check"] else redirect("tracio:identify")


def resume(request: HttpRequest) -> HttpResponse:
    """Decides a login that was held until the browser had sent an event."""
    if not (user := _held_user(request)):
        return redirect(settings.LOGIN_URL)
    held = request.session[_KEY]
    found = Check(*held["check"]) if held["check"] else logins.check(state_of(request), user, held["proofs"])
    if found.outcome == "allow":
        return _log_in(request, user, found)
    if found.outcome == "block":
        del request.session[_KEY]
        return replies.refusal(request)
    request.session[_KEY] = held | {"check": found}
    return _challenge(request)


def _challenge(request: HttpRequest) -> HttpResponse:
    if conf.uses_codes() and (user := _held_user(request)):
        request.session["tracio_is_sent"] = codes.send(request, user)
    url = conf.second_factor_url()
    return replies.second_factor_required(url) if wants_json(request) else HttpResponseRedirect(url)


def _held_user(request: HttpRequest) -> Any:
    """None if it has expired, or the account has since been closed or given a new password."""
    held = request.session.get(_KEY)
    if not held or time.time() - held["at"] > LIFETIME_S:
        return None
    keys = held["keys"]
    key = auth.get_user_model()._meta.pk.to_python(keys[auth.SESSION_KEY])
    user: Any = auth.load_backend(keys[auth.BACKEND_SESSION_KEY]).get_user(key)
    return user if user and constant_time_compare(user.get_session_auth_hash(), keys[auth.HASH_SESSION_KEY]) else None


def _log_in(request: HttpRequest, user: Any, allowed: Check) -> HttpResponse:
    held = request.session.pop(_KEY)
    state_of(request).checks[user.pk] = allowed
    auth.login(request, user, held["keys"][auth.BACKEND_SESSION_KEY])
    with_allauth.restore_session(request)
    for message in held["messages"]:
        messages.add_message(request, *message)
    return HttpResponseRedirect(held["next"])
