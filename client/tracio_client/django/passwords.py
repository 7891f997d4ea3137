"""Passwords that are right, wrong, forgotten or changed."""

import functools
from collections.abc import Callable
from typing import Any

from asgiref.sync import sync_to_async
from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils.module_loading import import_string
from django.views.decorators.debug import sensitive_variables

from tracio_client.django import codes, conf, logins, replies
from tracio_client.django.incoming import email_of
from tracio_client.django.state import State, current_state, logging_failure, stand_in

RESET_VIEWS = "django.PasswordResetView", "allauth.PasswordResetView", "allauth.RequestPasswordResetView"


def watch_backends() -> None:
    """Only from within `authenticate` can a block be made to look like a wrong password, and Django has no hook there.

    A backend of the kit's own would have to hash each password again, or take the others' place in every session.
    """
    for backend in map(import_string, settings.AUTHENTICATION_BACKENDS):
        for name, wrap in (("authenticate", _watched), ("aauthenticate", _watched_async)):
            if hasattr(backend, name):
                setattr(backend, name, functools.wraps(getattr(backend, name))(wrap(getattr(backend, name))))


def _watched(authenticate: Callable[..., Any]) -> Callable[..., Any]:
    @sensitive_variables()
    def watched(*arguments: Any, **credentials: Any) -> Any:
        user = authenticate(*arguments, **credentials)
        if user and "password" in credentials:
            _accept(user)
        return user

    return watched


def _watched_async(authenticate: Callable[..., Any]) -> Callable[..., Any]:
    @sensitive_variables()
    async def watched(*arguments: Any, **credentials: Any) -> Any:
        user = await authenticate(*arguments, **credentials)
        if user and "password" in credentials:
            await sync_to_async(_accept)(user)
        return user

    return watched


def _accept(user: Any) -> None:
    state = current_state()
    if not state or state.request.user == user or conf.is_exempt(state.request, user):
        return
    outcome = logins.check(state, user, []).outcome
    # A view that needs no CSRF token is an API's. It may give out a token, and never call `login`.
    if outcome == "review" and getattr(state.view, "csrf_exempt", False):
        if conf.uses_codes():
            codes.send(state.request, user)
        state.reply = replies.second_factor_required(None)
        raise PermissionDenied
    if outcome == "block":
        raise PermissionDenied


def note_failure(credentials: dict[str, Any], **_: object) -> None:
    """It is counted after the view, which may yet try another name, and need the event for that."""
    if (state := current_state()) and "password" in credentials:
        state.failed_credentials = credentials


def count_failure(state: State) -> None:
    model: Any = get_user_model()
    credentials = state.failed_credentials or {}
    names = (credentials.get(each) for each in ("email", "username", model.USERNAME_FIELD, "phone"))
    name = str(next(filter(None, names), ""))
    state.decide("login_failed", _account_named(model, name) or stand_in(name), None, confirm=False)


def _account_named(model: Any, name: str) -> str | None:
    lookups: list[dict[str, object]] = [{model.USERNAME_FIELD: name}]
    if "@" in name and hasattr(model, model.get_email_field_name()):
        lookups.append({f"{model.get_email_field_name()}__in": {name, name.lower()}})
    keys = (model._default_manager.filter(**each).values_list("pk", flat=True).first() for each in lookups)
    return next((str(key) for key in keys if key is not None), None)


def guard_reset(state: State) -> None:
    """A review goes on, since the mail is its own challenge. It names no account, so its answer shows none."""
    if state.request.method == "POST" and state.is_view(*RESET_VIEWS):
        answer = state.decide("password_reset", None, email_of(state.request), confirm=False)
        state.is_refused = answer.decision == "block"


def revoke_devices(instance: Any, created: bool, using: str, **_: object) -> None:
    """`_password` is set from `set_password` until `save` ends, but not when only the hash is upgraded."""

    def revoke() -> None:
        with logging_failure(f"revoke the devices of account {linked_id} after a new password"):
            for device in conf.backend().devices(linked_id):
                conf.backend().revoke_device(device.id, linked_id)

    if getattr(instance, "_password", None) and isinstance(instance, get_user_model()) and (state := current_state()):
        linked_id = str(instance.pk)
        if not created and instance.pk != state.new_account:
            transaction.on_commit(revoke, using)
