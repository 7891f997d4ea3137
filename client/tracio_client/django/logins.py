"""Every way into a session calls Django's `login`, so that is where a session is given or withheld."""

from typing import Any

from django.contrib.auth import BACKEND_SESSION_KEY, HASH_SESSION_KEY, SESSION_KEY, models
from django.http import HttpRequest

from tracio_client.django import codes, conf, sign_ups, with_allauth
from tracio_client.django.incoming import CODE_HEADER, event_id_of, wants_json
from tracio_client.django.models import PendingSignUp
from tracio_client.django.state import Check, State, address_for_mail, logging_failure, state_of


def guard(request: HttpRequest | None, user: Any, **_: object) -> None:
    """It raises nothing, since that would undo a sign-up or a reset in the same transaction."""
    if request is None or request.method is None or conf.is_exempt(request, user):  # the test client's has no method
        return
    state, session = state_of(request), request.session
    if session.get(SESSION_KEY) != user._meta.pk.value_to_string(user):  # a library of tokens has only sent the signal
        return
    # Taken out first, so that no error leaves them in.
    keys = {name: session.pop(name) for name in (SESSION_KEY, BACKEND_SESSION_KEY, HASH_SESSION_KEY)}
    state.withheld = {"keys": keys, "proofs": proofs_of(state, user), "check": None}
    if user.pk not in state.checks and event_id_of(state.request) is None and not wants_json(request):
        return  # as after a link or another site's redirect: a page of the kit will identify the browser
    found = check(state, user, state.withheld["proofs"])
    if found.outcome == "allow":
        state.withheld = None
        session.update(keys)
    else:
        state.withheld["check"], state.is_refused = found, found.outcome == "block"


def forget(request: HttpRequest, **_: object) -> None:
    """A view that thinks better of a login, and calls `logout`, leaves nothing to resume."""
    state_of(request).withheld = None


def update_last_login(request: HttpRequest | None, user: Any, **_: object) -> None:
    """Not for a withheld login: a thief's attempts would void the owner's code and reset link."""
    if request is None or not state_of(request).withheld:
        models.update_last_login(type(user), user)


def check(state: State, user: Any, proofs: list[str]) -> Check:
    found = state.checks.get(user.pk) or _decide(state, user)
    if found.outcome == "review" and _has_passed(state.request, user, found.action, proofs):
        found = confirm(user, found)
    state.checks[user.pk] = found
    return found


def proofs_of(state: State, user: Any) -> list[str]:
    """What the person has just shown, besides a password."""
    return with_allauth.proofs_of(state.request, user) + ["mailbox"] * state.is_view("django.PasswordResetConfirmView")


def confirm(user: Any, passed: Check) -> Check:
    PendingSignUp.objects.filter(user=user).delete()
    if passed.confirm_id:
        with logging_failure("trust a browser that passed its review"):
            conf.backend().update_event(passed.confirm_id, linked_id=str(user.pk))
    return Check("allow", passed.action)


def _decide(state: State, user: Any) -> Check:
    pending = PendingSignUp.objects.filter(user=user).first()
    if pending and not pending.is_reviewed:
        return sign_ups.decide(state, user)
    answer = state.decide("login", str(user.pk), address_for_mail(user), confirm=not pending)
    found = state.check_of(answer, "signup" if pending else "login")
    return found._replace(outcome="review") if pending and found.outcome == "allow" else found


def _has_passed(request: HttpRequest, user: Any, action: str, proofs: list[str]) -> bool:
    if action == "login" and "authenticator" in proofs:
        return True
    return conf.uses_codes() and ("mailbox" in proofs or codes.use(user, request.headers.get(CODE_HEADER, "")))
